/// @file
/// An owning array of any rank, with ghost cells and aligned rows. Like <cistern/ndview.hpp>, it
/// needs an `mdspan`.
#pragma once

#include <cistern/cistern.hpp>
#include <cistern/detail/grid.hpp>
#include <cistern/ndview.hpp>

namespace cistern {

/// One number for each dimension, of any integer types: `{nx, -1, 0}`.
template <std::size_t Rank>
struct indices {
  /// Zeros.
  indices() = default;

  template <std::integral... Numbers>
    requires(sizeof...(Numbers) == Rank)
  indices(Numbers... numbers) noexcept : values{static_cast<std::ptrdiff_t>(numbers)...} {}

  template <std::integral Number>
  indices(const std::array<Number, Rank>& numbers) noexcept {
    for (std::size_t r = 0; r < Rank; ++r) values[r] = static_cast<std::ptrdiff_t>(numbers[r]);
  }

  std::array<std::ptrdiff_t, Rank> values{};  ///< From the first dimension to the last.
};

/// Which index runs along memory.
enum class storage_order : std::uint8_t {
  row_major,     ///< The last, as in C and in a `sycl::range`.
  column_major,  ///< The first, as in Fortran.
};

/// How an ndbuffer lies in memory.
template <std::size_t Rank>
struct nd_options {
  /// The ghost cells on each side of each dimension. They come on top of the extents.
  indices<Rank> ghosts{};
  storage_order order = storage_order::row_major;  ///< Which index runs along memory.
  /// In bytes: a power of two, or 0 for no padding. It holds for cell 0 of every run along memory.
  std::size_t row_alignment = 0;
};

/// A buffer with a shape. Index 0 is the first interior cell of a dimension, so its ghost cells are
/// at -1 and below, and at extent() and above.
template <class T, std::size_t Rank, kind Kind = kind::device>
class ndbuffer {
  static_assert(Rank > 0, "an ndbuffer has at least one dimension");

public:
  /// The type of the cells.
  using value_type = T;
  /// Where they live.
  static constexpr kind memory_kind = Kind;

  /// Empty.
  ndbuffer() = default;

  /// Uninitialised cells.
  /// @throws out_of_range for a negative extent, or a size that overflows.
  ndbuffer(const placement& where, const indices<Rank>& extents, const nd_options<Rank>& shape = {},
           allocation_options options = {}) {
    for (std::size_t r = 0; r < Rank; ++r) axes_[r] = {extents.values[r], shape.ghosts.values[r]};
    const detail::grid_storage storage = detail::lay_out(
        axes_, shape.order == storage_order::row_major, shape.row_alignment, sizeof(T));
    options.alignment = std::max(options.alignment, shape.row_alignment);
    cells_ = buffer<T, Kind>{where, storage.size, options};
    lead_in_ = storage.lead_in;
  }

  ndbuffer(ndbuffer&& other) noexcept { swap(other); }
  ndbuffer& operator=(ndbuffer&& other) noexcept {
    ndbuffer{std::move(other)}.swap(*this);
    return *this;
  }
  ~ndbuffer() = default;

  /// Exchanges the cells and their shapes. No cell moves.
  void swap(ndbuffer& other) noexcept {
    cells_.swap(other.cells_);
    axes_.swap(other.axes_);
    std::swap(lead_in_, other.lead_in_);
  }

  /// A copy, ghost cells included.
  [[nodiscard]] ndbuffer clone(source_line place = std::source_location::current()) const {
    ndbuffer result;
    result.cells_ = cells_.clone(place);
    result.axes_ = axes_;
    result.lead_in_ = lead_in_;
    return result;
  }

  /// Of the interior.
  [[nodiscard]] std::size_t extent(std::size_t r) const { return axes_.at(r).extent; }
  /// In elements, padding and ghost cells included.
  [[nodiscard]] std::size_t stride(std::size_t r) const { return axes_.at(r).stride; }
  /// The number of interior cells.
  [[nodiscard]] std::size_t size() const { return view().size(); }

  /// The first cell in memory, which is a ghost cell if there are any.
  [[nodiscard]] T* data() noexcept { return cells_.data() + lead_in_; }
  [[nodiscard]] const T* data() const noexcept { return cells_.data() + lead_in_; }

  /// All the memory from data() on as a flat range, with ghost cells and padding: for a checkpoint
  /// that an array of the same shape and options will read.
  [[nodiscard]] cistern::view<T, Kind> storage() { return cells_.view().subview(lead_in_); }
  [[nodiscard]] cistern::view<const T, Kind> storage() const {
    return cells_.view().subview(lead_in_);
  }

  /// The interior. A kernel can reach the ghost cells through it too.
  [[nodiscard]] ndview<T, Rank, Kind> view() { return view({}, interior()); }
  [[nodiscard]] ndview<const T, Rank, Kind> view() const { return view({}, interior()); }

  /// So that a function that takes a view takes an ndbuffer too.
  operator ndview<T, Rank, Kind>() & { return view(); }
  /// The same, for a read-only view.
  operator ndview<const T, Rank, Kind>() const& { return view(); }

  /// A box, which may cover ghost cells. Its corner is its index 0.
  /// @throws out_of_range if it runs off any dimension.
  [[nodiscard]] ndview<T, Rank, Kind> view(const indices<Rank>& corner,
                                           const indices<Rank>& extents) {
    return box(data(), corner, extents);
  }
  /// @throws out_of_range if the box runs past the array.
  [[nodiscard]] ndview<const T, Rank, Kind> view(const indices<Rank>& corner,
                                                 const indices<Rank>& extents) const {
    return box(data(), corner, extents);
  }

  /// Every cell. Index 0 of this view is the first ghost cell.
  [[nodiscard]] ndview<T, Rank, Kind> with_ghosts() { return whole(data()); }
  [[nodiscard]] ndview<const T, Rank, Kind> with_ghosts() const { return whole(data()); }

  /// What a halo exchange sends along dimension `r`: the interior's first and last layers, as many
  /// as there are ghost layers. They span the other dimensions' ghost cells too, so an exchange
  /// along each dimension in turn fills the corners.
  /// @throws out_of_range if the interior is thinner than its ghost layers.
  [[nodiscard]] both_sides<ndview<const T, Rank, Kind>> faces(std::size_t r) const {
    const detail::grid_axis& a = detail::axis_with_faces(axes_, r);
    return {layers(data(), r, 0), layers(data(), r, a.extent - a.ghosts)};
  }

  /// What it receives: the ghost layers below and above, in the same shape.
  /// @throws out_of_range if `r` is no dimension, or has fewer cells than ghost layers.
  [[nodiscard]] both_sides<ndview<T, Rank, Kind>> ghosts(std::size_t r) {
    const detail::grid_axis& a = detail::axis_with_faces(axes_, r);
    return {layers(data(), r, -a.ghosts), layers(data(), r, a.extent)};
  }

  /// The interior without gaps, in its order in memory, after the queue's earlier work.
  [[nodiscard]] std::vector<T> to_vector() const {
    if constexpr (std::is_same_v<T, bool>) {  // std::vector<bool> is not an array
      buffer<bool, kind::host> flags{get_queue(), size()};
      cistern::copy(get_queue(), view(), flags);
      return {flags.begin(), flags.end()};
    } else {
      std::vector<T> values(size());
      cistern::copy(get_queue(), view(), values);
      return values;
    }
  }

  /// The queue that the array is freed on.
  [[nodiscard]] queue get_queue() const { return cells_.get_queue(); }

  /// As cistern::used_on().
  void used_on(queue_ref q) const { cells_.used_on(q); }

private:
  [[nodiscard]] indices<Rank> interior() const {
    indices<Rank> extents;
    for (std::size_t r = 0; r < Rank; ++r) extents.values[r] = axes_[r].extent;
    return extents;
  }

  // The corner and the extents.
  [[nodiscard]] std::pair<indices<Rank>, indices<Rank>> all_cells() const {
    indices<Rank> corner;
    indices<Rank> extents = interior();
    for (std::size_t r = 0; r < Rank; ++r) {
      corner.values[r] = -axes_[r].ghosts;
      extents.values[r] += 2 * axes_[r].ghosts;
    }
    return {corner, extents};
  }

  template <class Cell>
  ndview<Cell, Rank, Kind> whole(Cell* first) const {
    const auto [corner, extents] = all_cells();
    return box(first, corner, extents);
  }

  // As many as dimension `r` has ghost layers, from `index` up.
  template <class Cell>
  ndview<Cell, Rank, Kind> layers(Cell* first, std::size_t r, std::ptrdiff_t index) const {
    auto [corner, extents] = all_cells();
    corner.values[r] = index;
    extents.values[r] = axes_[r].ghosts;
    return box(first, corner, extents);
  }

  template <class Cell>
  ndview<Cell, Rank, Kind> box(Cell* first, const indices<Rank>& corner,
                               const indices<Rank>& extents) const {
    using span = strided_mdspan<Cell, Rank>;
    const std::size_t offset = detail::offset_of_box(axes_, corner.values, extents.values);
    std::array<std::size_t, Rank> strides{};
    for (std::size_t r = 0; r < Rank; ++r) strides[r] = axes_[r].stride;
    const typename span::mapping_type mapping{typename span::extents_type{extents.values}, strides};
    return ndview<Cell, Rank, Kind>{span{first != nullptr ? first + offset : nullptr, mapping}};
  }

  buffer<T, Kind> cells_;
  std::array<detail::grid_axis, Rank> axes_{};
  std::size_t lead_in_ = 0;
};

}  // namespace cistern
