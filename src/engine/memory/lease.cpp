#include "engine/memory/lease.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>
#include <cistern/error.hpp>

#include <bit>
#include <cstring>
#include <filesystem>

#include "base/text.hpp"

namespace cistern::core {
namespace {

constexpr std::array<char, 8> signature{'c', 'i', 's', 't', 'e', 'r', 'n', '1'};
constexpr const char* lease_name = "cistern-export";

struct handle_fields {
  std::array<char, 8> signature;
  std::int32_t process;
  std::int32_t file;
  std::array<std::byte, 16> nonce;
};

struct lease_contents {
  ipc_handle handle;
  shared_block block;
};

handle_fields fields_of(std::span<const std::byte> handle) {
  handle_fields fields{};
  if (handle.size() != sizeof fields) {
    throw invalid_argument{
        fmt::format("a handle has {} bytes, and this one has {}", sizeof fields, handle.size())};
  }
  std::memcpy(&fields, handle.data(), sizeof fields);
  if (fields.signature != signature) throw invalid_argument{"this is not a handle of Cistern's"};
  return fields;
}

[[noreturn]] void reject_stale() {
  throw invalid_argument{
      "this handle is stale or foreign: its export has ended, or is not of this user on this node"};
}

// The number may by now be another of that process's files, which must not even be opened.
int open_lease(const handle_fields& fields) {
  const std::string path = fmt::format("/proc/{}/fd/{}", fields.process, fields.file);
  std::error_code absent;
  const std::string target = std::filesystem::read_symlink(path, absent);
  if (!target.starts_with(fmt::format("/memfd:{}", lease_name))) reject_stale();
  return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

}  // namespace

export_lease::export_lease(const shared_block& block)
    : file_{memfd_create(lease_name, MFD_CLOEXEC)} {
  handle_fields fields{signature, getpid(), file_.get(), {}};
  const bool named = file_.get() >= 0 && getentropy(fields.nonce.data(), fields.nonce.size()) == 0;
  const lease_contents contents{handle_ = std::bit_cast<ipc_handle>(fields), block};
  if (!named || write(file_.get(), &contents, sizeof contents) != sizeof contents)
    throw operation_failed{"cannot export the block: " + std::generic_category().message(errno)};
}

// An importer locks and then reads, so it either counts here or finds the file empty.
bool export_lease::end() const {
  return ftruncate(file_.get(), 0) == 0 && flock(file_.get(), LOCK_EX | LOCK_NB) == 0;
}

import_lease::import_lease(std::span<const std::byte> handle)
    : exporter_{fields_of(handle).process}, file_{open_lease(fields_of(handle))} {
  lease_contents contents{};
  if (flock(file_.get(), LOCK_SH | LOCK_NB) != 0 ||
      read(file_.get(), &contents, sizeof contents) != sizeof contents ||
      !std::ranges::equal(contents.handle, handle))
    reject_stale();
  block_ = contents.block;
}

}  // namespace cistern::core
