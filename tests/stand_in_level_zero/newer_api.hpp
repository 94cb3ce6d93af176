// What Intel's adapters need from versions of the specification after 1.4, whose headers Debian 12
// has. A table of functions only ever grows at its end, so a newer one is known by its place.
#pragma once

#include <ze_ddi.h>
#include <zes_ddi.h>

#include <array>
#include <cstdint>

namespace stand_in::newer {

inline constexpr std::uint32_t api_version = ZE_MAKE_VERSION(1, 13);

inline constexpr std::uint32_t in_order_queue = 1U << 1U;
inline constexpr std::uint32_t in_order_list = 1U << 3U;

struct ip_version_properties {
  static constexpr std::uint32_t type = 0x1000f;
  ze_base_properties_t base;
  std::uint32_t version;
};

inline constexpr std::uint32_t counter_based_pool = 0x20014;  // the type of an extension

struct uuid {
  std::array<std::uint8_t, 16> id;
};

template <std::size_t Place, class... Parameters>
struct function {
  using pointer = ze_result_t (*)(Parameters...);
  static pointer& in(void* table) { return static_cast<pointer*>(table)[Place]; }
};

using command_list_host_synchronize = function<28, ze_command_list_handle_t, std::uint64_t>;
using command_list_is_immediate = function<33, ze_command_list_handle_t, ze_bool_t*>;
using immediate_append_command_lists =
    function<1, ze_command_list_handle_t, std::uint32_t, ze_command_list_handle_t*,
             ze_event_handle_t, std::uint32_t, ze_event_handle_t*>;
using sysman_init = function<0, std::uint32_t>;
using sysman_driver_get = function<2, std::uint32_t*, ze_driver_handle_t*>;
using sysman_device_by_uuid =
    function<0, ze_driver_handle_t, uuid, ze_device_handle_t*, ze_bool_t*, std::uint32_t*>;

}  // namespace stand_in::newer
