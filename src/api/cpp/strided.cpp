// The strided transfers of <cistern/untyped.hpp>, which are made of boxes.
#include <cistern/buffer.hpp>

#include <fmt/format.h>

#include <algorithm>

#include "base/size.hpp"
#include "engine/transfer/endpoint.hpp"

namespace cistern {
namespace {

using untyped::axis;
using untyped::completion;
using untyped::region;
using untyped::strided_region;
using axes = std::vector<axis>;

// A fill copies from a block of at most this size, which stays in a GPU's cache.
constexpr std::size_t longest_fill_source = 8 * core::MiB;

// One dimension of a copy, with its stride at each end.
struct paired_axis {
  std::size_t extent;
  std::size_t from;
  std::size_t to;
};

std::size_t checked_product(std::size_t a, std::size_t b, std::size_t plus = 0) {
  std::size_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, plus, &result))
    throw out_of_range{"the size of this strided view overflows; is a stride negative?"};
  return result;
}

std::size_t elements_in(std::span<const axis> shape) {
  if (std::ranges::find(shape, 0U, &axis::extent) != shape.end()) return 0;
  std::size_t count = 1;
  for (const axis& a : shape) count = checked_product(count, a.extent);
  return count;
}

// The same shape and order in memory, without gaps.
axes without_gaps(std::span<const axis> shape) {
  axes result{shape.begin(), shape.end()};
  std::vector<axis*> fastest_first;
  for (axis& a : result) fastest_first.insert(fastest_first.begin(), &a);
  std::ranges::stable_sort(fastest_first, {}, [](const axis* a) { return a->stride; });
  std::size_t stride = 1;
  for (axis* a : fastest_first) a->stride = std::exchange(stride, stride * a->extent);
  return result;
}

// From the first element to the last, of an array that has some. Each box is checked against its
// block, but all must be before the first is written.
region whole_of(region first, std::span<const axis> shape, std::size_t element) {
  std::size_t length = 1;
  for (const axis& a : shape) length = checked_product(a.extent - 1, a.stride, length);
  first.bytes = checked_product(length, element);
  if (const auto block = lookup(first.start)) {
    const std::size_t offset =
        static_cast<std::byte*>(first.start) - static_cast<std::byte*>(block->start);
    if (first.bytes > block->bytes - offset) {
      throw out_of_range{
          fmt::format("a view that spans {} bytes from offset {} runs past its block of {} bytes",
                      first.bytes, offset, block->bytes)};
    }
  }
  return first;
}

std::string shape_as_text(std::span<const axis> shape) {
  std::string text;
  for (const axis& a : shape) text += fmt::format("{}{}", text.empty() ? "" : " x ", a.extent);
  return text;
}

// Between ranks, extents of 1 do not count.
std::vector<paired_axis> pair_up(std::span<const axis> from, std::span<const axis> to) {
  axes a{from.begin(), from.end()};
  axes b{to.begin(), to.end()};
  if (a.size() != b.size()) {
    for (axes* end : {&a, &b}) std::erase_if(*end, [](axis d) { return d.extent == 1; });
  }
  if (!std::ranges::equal(a, b, {}, &axis::extent, &axis::extent)) {
    throw out_of_range{fmt::format("cannot copy an array of {} to one of {}", shape_as_text(from),
                                   shape_as_text(to))};
  }
  std::vector<paired_axis> pairs;
  pairs.reserve(a.size());
  for (std::size_t i = 0; i < a.size(); ++i)
    pairs.push_back({a[i].extent, a[i].stride, b[i].stride});
  return pairs;
}

// A copy as one box, repeated along whatever axes a box cannot express.
class box_plan {
public:
  // Where the ends differ in their order, the box does better to take the longest axis.
  static box_plan of(std::vector<paired_axis> pairs) {
    std::erase_if(pairs, [](paired_axis a) { return a.extent == 1; });
    std::ranges::sort(pairs, {}, &paired_axis::to);
    box_plan along_memory{pairs};
    if (along_memory.boxes() == 1) return along_memory;
    std::ranges::stable_sort(pairs, std::greater{}, &paired_axis::extent);
    return std::min(along_memory, box_plan{pairs},
                    [](const box_plan& a, const box_plan& b) { return a.boxes() < b.boxes(); });
  }

  [[nodiscard]] std::size_t boxes() const {
    std::size_t count = 1;
    for (const paired_axis& a : repeats_) count *= a.extent;
    return count;
  }

  event run(queue_ref q, region from, region to, std::size_t element, after_events after,
            completion done) const {
    std::optional<sycl::event> first;
    for (std::size_t n = 0;; ++n) {
      untyped::box_piece p{
          from,   {0, y_.from, z_.from}, to, {0, y_.to, z_.to}, {x_.extent, y_.extent, z_.extent},
          element};
      std::size_t rest = n;
      for (const paired_axis& a : repeats_) {
        p.from_layout.offset += rest % a.extent * a.from;
        p.to_layout.offset += rest % a.extent * a.to;
        rest /= a.extent;
      }
      const bool is_last = n + 1 == boxes();
      event copied = untyped::copy(q, p, after, is_last ? done : completion::later);
      if (is_last) return first ? event{copied, first} : copied;
      if (!first) first = copied;
      after = {copied};
    }
  }

private:
  explicit box_plan(const std::vector<paired_axis>& pairs) {
    for (const paired_axis& a : pairs) place(a);
  }

  // A box's rows and slices lie one after another, at both ends.
  void place(const paired_axis& a) {
    const auto continues = [&](const paired_axis& inner) {
      return a.from == inner.from * inner.extent && a.to == inner.to * inner.extent;
    };
    const bool follows_rows = a.from >= (y_.extent - 1) * y_.from + x_.extent &&
                              a.to >= (y_.extent - 1) * y_.to + x_.extent;
    paired_axis& outermost = z_.extent > 1 ? z_ : (y_.extent > 1 ? y_ : x_);
    if (continues(outermost)) {
      outermost.extent *= a.extent;
    } else if (follows_rows && z_.extent == 1) {
      (y_.extent == 1 ? y_ : z_) = a;
    } else {
      repeats_.push_back(a);
    }
  }

  paired_axis x_{1, 1, 1};
  paired_axis y_{1, 0, 0};
  paired_axis z_{1, 0, 0};
  std::vector<paired_axis> repeats_;
};

// `source` holds nothing but the value. A box that is larger than it is filled by halves.
event fill_from(queue_ref q, region source, region to, axes shape, std::size_t element,
                const event& after) {
  if (elements_in(shape) * element <= source.bytes) {
    return box_plan::of(pair_up(without_gaps(shape), shape))
        .run(q, source, to, element, after, completion::later);
  }
  axis& slowest = *std::ranges::max_element(
      shape, {}, [](axis a) { return std::pair{a.extent > 1, a.stride}; });
  const std::size_t half = slowest.extent / 2;
  const std::size_t rest = std::exchange(slowest.extent, half) - half;
  const event lower = fill_from(q, source, to, shape, element, after);
  const std::size_t skipped = half * slowest.stride * element;
  slowest.extent = rest;
  to = {static_cast<std::byte*>(to.start) + skipped, to.bytes - skipped, to.memory};
  return fill_from(q, source, to, std::move(shape), element, lower);
}

}  // namespace

event untyped::copy(queue_ref q, const strided_region& from, const strided_region& to,
                    std::size_t element_size, const after_events& after, completion done) {
  const auto count_of = [&](const strided_region& end) {
    return end.axes.empty() ? end.first.bytes / element_size : elements_in(end.axes);
  };
  const auto shape_of = [](const strided_region& end, const strided_region& other) {
    return end.axes.empty() ? without_gaps(other.axes) : axes{end.axes.begin(), end.axes.end()};
  };
  const axes from_shape = shape_of(from, to);
  const axes to_shape = shape_of(to, from);
  const std::vector<paired_axis> pairs = pair_up(from_shape, to_shape);
  const std::size_t count = count_of(from);
  if (count != count_of(to)) detail::throw_unequal(count, count_of(to));
  if (count == 0) return copy(q, piece{}, after, done);

  const region source = whole_of(from.first, from_shape, element_size);
  const region target = whole_of(to.first, to_shape, element_size);
  const box_plan plan = box_plan::of(pairs);
  if (plan.boxes() == 1 || !overlap(engine::range_of(source), engine::range_of(target)))
    return plan.run(q, source, target, element_size, after, done);

  // One box could overwrite what a later one reads.
  buffer<std::byte> between{q.handle(),
                            checked_product(count, element_size),
                            {.label = "temporary of a shaped copy", .place = {}}};
  const strided_region flat{{between.data(), between.size(), kind::device}, {}};
  const axes packed = without_gaps(from_shape);
  const event read = copy(q, from, flat, element_size, after, completion::later);
  return event{copy(q, {flat.first, packed}, to, element_size, read, done), read};
}

event untyped::fill_strided(queue_ref q, const strided_region& to, std::span<const std::byte> value,
                            const after_events& after) {
  const std::size_t count = elements_in(to.axes);
  if (count == 0) return fill(q, region{}, value, after);
  const region target = whole_of(to.first, to.axes, value.size());
  const axes shape{to.axes.begin(), to.axes.end()};
  const auto is_same_step = [](axis a, axis b) { return a.extent == 1 || a.stride == b.stride; };
  if (std::ranges::equal(shape, without_gaps(shape), is_same_step))
    return fill(q, target, value, after);

  const std::size_t at_a_time =
      std::clamp<std::size_t>(longest_fill_source / value.size(), 1, count);
  buffer<std::byte> values{
      q.handle(), at_a_time * value.size(), {.label = "temporary of a shaped fill", .place = {}}};
  const region source{values.data(), values.size(), kind::device};
  const event ready = fill(q, source, value, after);
  event filled{fill_from(q, source, target, shape, value.size(), ready), ready};
  if (target.memory.value_or(kind::host) == kind::host &&
      locate(q, target.start).memory == kind::host)
    filled.wait();
  return filled;
}

}  // namespace cistern
