// What programs compiled against the headers of release 1.0 call. It all forwards to `untyped`.
#include <cistern/untyped.hpp>

namespace cistern::detail {

struct region : untyped::region {};
struct piece : untyped::piece {};
enum class completion : std::uint8_t {};

CISTERN_API void* allocate(queue_ref q, std::size_t bytes, kind memory,
                           const allocation_options& options) {
  return untyped::allocate(q, bytes, memory, options);
}

CISTERN_API void* reallocate(queue_ref q, void* pointer, std::size_t bytes, std::size_t keep,
                             const allocation_options& options) {
  return untyped::reallocate(q, pointer, bytes, keep, options);
}

CISTERN_API void release(queue_ref q, const void* pointer) noexcept {
  untyped::deallocate_or_warn(q, pointer);
}

CISTERN_API event copy(queue_ref q, const piece& p, const event_list& after, completion done) {
  return untyped::copy(q, p, after, static_cast<untyped::completion>(done));
}

CISTERN_API event copy_box(queue_ref q, region from, const layout& from_layout, region to,
                           const layout& to_layout, const extent& box, std::size_t element_size,
                           const event_list& after, completion done) {
  return untyped::copy(q, {from, from_layout, to, to_layout, box, element_size}, after,
                       static_cast<untyped::completion>(done));
}

CISTERN_API event copy_pieces(queue_ref q, const std::vector<piece>& pieces,
                              const event_list& after) {
  return untyped::copy(q, std::vector<untyped::piece>(pieces.begin(), pieces.end()), after);
}

CISTERN_API event fill(queue_ref q, region to, const void* value, std::size_t value_size,
                       const event_list& after) {
  return untyped::fill(q, to, {static_cast<const std::byte*>(value), value_size}, after);
}

CISTERN_API event prefetch(queue_ref q, region memory, const event_list& after) {
  return untyped::prefetch(q, memory, after);
}

}  // namespace cistern::detail
