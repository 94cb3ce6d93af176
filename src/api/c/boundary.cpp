#include "api/c/boundary.hpp"

#include <pthread.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>

namespace cistern::c_api {
namespace {

// Each thread's last message. A thread_local string would be gone by the time exit handlers call,
// and a thread_local array too large for dlopen.
std::optional<pthread_key_t> message_key() {
  static const auto key = []() -> std::optional<pthread_key_t> {
    pthread_key_t made{};
    if (pthread_key_create(&made, std::free) != 0) return std::nullopt;
    return made;
  }();
  return key;
}

const char* last_message() {
  const auto key = message_key();
  const void* const message = key ? pthread_getspecific(*key) : nullptr;
  return message != nullptr ? static_cast<const char*>(message) : "";
}

cistern_status keep(cistern_status status, const char* message) noexcept {
  if (const auto key = message_key()) {
    void* const old = pthread_getspecific(*key);
    char* const copy = strdup(message);
    // NOLINTNEXTLINE(cppcoreguidelines-no-malloc,cppcoreguidelines-owning-memory)
    std::free(pthread_setspecific(*key, copy) == 0 ? old : copy);
  }
  return status;
}

}  // namespace

cistern_status status_of_current_exception() noexcept {
  try {
    throw;
  } catch (const error& e) {
    return keep(e.status(), e.what());
  } catch (const std::bad_alloc&) {
    return keep(CISTERN_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& e) {
    return keep(CISTERN_INTERNAL_ERROR, e.what());
  } catch (...) {
    return keep(CISTERN_INTERNAL_ERROR, "an exception of unknown type");
  }
}

void reject(const char* argument, const char* fault) {
  throw invalid_argument{std::string{argument} + fault};
}

}  // namespace cistern::c_api

const char* cistern_last_error() { return cistern::c_api::last_message(); }

const char* cistern_status_name(cistern_status status) {
  constexpr std::array names{CISTERN_STATUS_NAMES};  // the build reads them from status.h
  const auto index = static_cast<std::size_t>(status);
  return index < names.size() ? names[index] : "not a cistern_status";
}
