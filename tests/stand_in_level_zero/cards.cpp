// Starting the driver, and what it says of its cards.
#include <cstring>

#include "base/environment.hpp"
#include "stand_in_level_zero/model.hpp"

stand_in_controls stand_in_level_zero{};

namespace stand_in {
namespace {

constexpr unsigned card_count = 2;

[[noreturn]] void reject_setting(const char* variable) {
  core::warn(fmt::format("stand-in driver: {} names nothing that it knows", variable));
  std::abort();
}

rules::card chosen_model() {
  const std::string name = core::process_variable("STAND_IN_CARD").value_or("Max 1550");
  const auto* const found = std::ranges::find(rules::cards, name, &rules::card::name);
  if (found == rules::cards.end()) reject_setting("STAND_IN_CARD");
  return *found;
}

rules::release chosen_release() {
  const auto text = core::process_variable("STAND_IN_RELEASE");
  if (!text) return rules::newest;
  const auto parts = core::split(*text, '.');
  const auto number = [](auto part) {
    return static_cast<unsigned>(core::to_unsigned(part).value_or(0));
  };
  const rules::release chosen{number(parts.front()), number(parts.back())};
  if (chosen < rules::oldest || chosen > rules::newest) reject_setting("STAND_IN_RELEASE");
  return chosen;
}

// A card shares its tiles' memory.
std::size_t bytes_in_use(const device& d) {
  std::size_t bytes = d.memory.in_use();
  for (const device* tile : d.sub_devices) bytes += tile->memory.in_use();
  return bytes + stand_in_level_zero.held_by_other_processes;
}

std::size_t reported_free(const device& d) {
  if (stand_in_level_zero.reports_nothing_free) return 0;
  if (driver().model.reports == rules::free_memory::always_all) return d.size;
  return core::saturating_sub(d.size, bytes_in_use(d));
}

newer::uuid uuid_of(const device& d) {
  return {{0x86, 0x80, static_cast<std::uint8_t>(d.card),
           static_cast<std::uint8_t>(d.tile ? *d.tile + 1 : 0)}};
}

void describe(const device* d, ze_device_properties_t* p) {
  const rules::card& model = driver().model;
  p->type = ZE_DEVICE_TYPE_GPU;
  p->vendorId = 0x8086;
  p->deviceId = model.device_id;
  p->flags = d->is_sub_device ? ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE : 0;
  p->subdeviceId = d->is_sub_device ? d->tile.value_or(0) : 0;
  p->maxMemAllocSize = model.reported_largest;
  p->numThreadsPerEU = p->physicalEUSimdWidth = p->numEUsPerSubslice = 8;
  p->numSubslicesPerSlice = p->numSlices = 4;
  p->timerResolution = p->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 ? 1'000'000'000 : 1;
  p->timestampValidBits = p->kernelTimestampValidBits = 63;
  std::ranges::copy(uuid_of(*d).id, p->uuid.id);
  *fmt::format_to(p->name, "Stand-in {}", model.name) = '\0';
  using newer::ip_version_properties;
  if (auto* ip = find_extension<ip_version_properties>(p->pNext, ip_version_properties::type))
    ip->version = model.ip_version;
}

void list_devices(const std::vector<device*>& all, std::uint32_t* count, device** handles) {
  list_out(count, handles, all.size(), [&](device*& handle, auto i) { handle = all[i]; });
}

constexpr auto list_the_driver = [](std::uint32_t* count, ze_driver_handle_t* handles) {
  list_out(count, handles, 1,
           [](auto& h, auto) { h = reinterpret_cast<ze_driver_handle_t>(&driver()); });
};

// Any host memory is within the stand-in's reach, so pinning has nothing to do.
void* extension_function(std::string_view name) {
  require(name == "zexDriverImportExternalPointer" || name == "zexDriverReleaseImportedPointer");
  return reinterpret_cast<void*>(+[] { return ZE_RESULT_SUCCESS; });
}

}  // namespace

// The simulated memory would throw where this driver pages, so it is given no limit of its own.
driver_state::driver_state() : model{chosen_model()}, release{chosen_release()} {
  const bool is_composite = core::process_variable("ZE_FLAT_DEVICE_HIERARCHY") == "COMPOSITE";
  const auto add = [&](unsigned card, std::optional<unsigned> tile, std::size_t size) {
    return &devices.emplace_back(card, tile, size, rules::profile_of(model));
  };
  for (unsigned card = 0; card < card_count; ++card) {
    if (model.tiles == 1 || is_composite)
      listed.push_back(add(card, {}, model.tiles * model.memory));
    for (unsigned tile = 0; model.tiles > 1 && tile < model.tiles; ++tile) {
      device* const part = add(card, tile, model.memory);
      part->is_sub_device = is_composite;
      (is_composite ? listed.back()->sub_devices : listed).push_back(part);
    }
  }
}

driver_state& driver() {
  static auto* const only = new driver_state;
  return *only;
}

ze_result_t call(const std::function<void()>& body) try {
  const std::lock_guard lock{driver().mutex};
  body();
  for (const std::string& fault : driver().commands.faults()) {
    core::warn("stand-in driver: a command " + fault);
    std::abort();
  }
  return ZE_RESULT_SUCCESS;
} catch (const ze_result_t status) {
  return status;
} catch (const std::logic_error& breach) {  // of the simulated device's rules
  core::warn(fmt::format("stand-in driver: {}", breach.what()));
  return ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

void count_paging() {
  std::size_t paged = 0;
  for (const device* d : driver().listed) paged += core::saturating_sub(bytes_in_use(*d), d->size);
  stand_in_level_zero.paged_bytes = paged;
}

}  // namespace stand_in

using namespace stand_in;

STAND_IN_TABLE(zeGetGlobalProcAddrTable, ze_global_dditable_t) {
  define(table->pfnInit, do_nothing);
}

STAND_IN_TABLE(zeGetDriverProcAddrTable, ze_driver_dditable_t) {
  define(table->pfnGet, list_the_driver);
  define(table->pfnGetApiVersion, [](auto, ze_api_version_t* version) {
    *version = static_cast<ze_api_version_t>(newer::api_version);
  });
  // The adapters turn features on by the build's number, and every release here has them all.
  define(table->pfnGetProperties, [](auto, auto* p) { p->driverVersion = 0x0106'0000 + 32567; });
  define(table->pfnGetExtensionProperties, [](auto, auto* count, auto* extensions) {
    static constexpr std::array names{"ZE_experimental_module_program",
                                      "ZE_experimental_global_offset",
                                      "ZE_experimental_event_pool_counter_based",
                                      "ZE_experimental_immediate_command_list_append"};
    list_out(count, extensions, names.size(), [](auto& extension, auto i) {
      *fmt::format_to(extension.name, "{}", names[i]) = '\0';
      extension.version = ZE_MAKE_VERSION(1, 0);
    });
  });
  define(table->pfnGetExtensionFunctionAddress,
         [](auto, const char* name, void** found) { *found = extension_function(name); });
}

STAND_IN_TABLE(zeGetDeviceProcAddrTable, ze_device_dditable_t) {
  define(table->pfnGet,
         [](auto, auto* count, auto* handles) { list_devices(driver().listed, count, handles); });
  define(table->pfnGetSubDevices, [](device* d, auto* count, auto* handles) {
    list_devices(d->sub_devices, count, handles);
  });
  define(table->pfnGetProperties, [](device* d, auto* p) { describe(d, p); });
  define(table->pfnGetComputeProperties, [](auto, auto* p) {
    p->maxTotalGroupSize = p->maxGroupSizeX = p->maxGroupSizeY = p->maxGroupSizeZ = 1024;
    p->maxGroupCountX = p->maxGroupCountY = p->maxGroupCountZ = UINT32_MAX;
    p->numSubGroupSizes = 1;
    p->subGroupSizes[0] = 32;
  });
  define(table->pfnGetModuleProperties, [](auto, auto* p) {
    p->spirvVersionSupported = ZE_MAKE_VERSION(1, 2);
    p->flags = ZE_DEVICE_MODULE_FLAG_FP64 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
    p->maxArgumentsSize = 2048;
  });
  // One engine that computes, and one that only copies.
  define(table->pfnGetCommandQueueGroupProperties, [](auto, auto* count, auto* groups) {
    list_out(count, groups, 2, [](auto& group, auto i) {
      group.flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
      if (i == 0) group.flags |= ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
      group.maxMemoryFillPatternSize = i == 0 ? 128 : 1;
      group.numQueues = 1;
    });
  });
  define(table->pfnGetMemoryProperties, [](device* d, auto* count, auto* memories) {
    list_out(count, memories, 1, [&](auto& memory, auto) { memory.totalSize = d->size; });
  });
  define(table->pfnGetMemoryAccessProperties, [](auto, auto* p) {
    p->hostAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    p->deviceAllocCapabilities = p->sharedSingleDeviceAllocCapabilities =
        ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
  });
  define(table->pfnGetP2PProperties,
         [](auto, auto, auto* p) { p->flags = ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS; });
  define(table->pfnCanAccessPeer, [](auto, auto, ze_bool_t* can) { *can = 1; });
  define(table->pfnGetGlobalTimestamps, [](auto, auto* on_host, auto* on_device) {
    *on_host = *on_device = clock::now().time_since_epoch().count();
  });
}

// ---- The management interface, which says how much memory is free

STAND_IN_TABLE(zesGetDeviceProcAddrTable, zes_device_dditable_t) {
  define(table->pfnEnumMemoryModules, [](device* d, auto* count, zes_mem_handle_t* modules) {
    list_out(count, modules, driver().model.reports == rules::free_memory::unknown ? 0 : 1,
             [&](auto& module, auto) { module = reinterpret_cast<zes_mem_handle_t>(d); });
  });
}

STAND_IN_TABLE(zesGetMemoryProcAddrTable, zes_memory_dditable_t) {
  define(table->pfnGetProperties, [](zes_mem_handle_t module, auto* p) {
    p->subdeviceId = reinterpret_cast<device*>(module)->tile.value_or(0);
  });
  define(table->pfnGetState, [](zes_mem_handle_t module, auto* state) {
    state->free = reported_free(*reinterpret_cast<device*>(module));
  });
}

STAND_IN_TABLE(zesGetDriverProcAddrTable, zes_driver_dditable_t) {
  define(newer::sysman_driver_get::in(table), list_the_driver);
}

STAND_IN_TABLE(zesGetGlobalProcAddrTable, void) {
  define(newer::sysman_init::in(table), do_nothing);
}

STAND_IN_TABLE(zesGetDriverExpProcAddrTable, void) {
  define(newer::sysman_device_by_uuid::in(table),
         [](auto, newer::uuid wanted, device** found, ze_bool_t* is_part, std::uint32_t* part) {
           const auto is_wanted = [&](const device& d) { return uuid_of(d).id == wanted.id; };
           *found = &*std::ranges::find_if(driver().devices, is_wanted);
           *is_part = 0;
           *part = 0;
         });
}
