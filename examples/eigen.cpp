// Tensor expressions on the device, compared with the host, and the time of one with temporaries.
//
// With EIGEN_OWN_DEVICE the same program runs on Eigen's own device, and does not link Cistern.
#ifdef EIGEN_OWN_DEVICE
#include <cistern/eigen_config.hpp>
#include <unsupported/Eigen/CXX11/Tensor>
#else
#include <cistern/eigen.hpp>
#endif

#include <chrono>
#include <iostream>

namespace {

constexpr Eigen::Index n = 256;
using matrix = Eigen::Tensor<float, 2>;

// A tensor in the device's memory.
template <int Rank>
struct operand {
  using tensor = Eigen::Tensor<float, Rank>;

  operand(const Eigen::SyclDevice& on, const tensor& values)
      : device{on},
        bytes{static_cast<std::size_t>(values.size()) * sizeof(float)},
        map{static_cast<float*>(device.allocate(bytes)), values.dimensions()} {
    device.memcpyHostToDevice(map.data(), values.data(), bytes);
  }
  operand(const operand&) = delete;
  operand& operator=(const operand&) = delete;
  ~operand() { device.deallocate(map.data()); }

  [[nodiscard]] tensor download() const {
    tensor values{map.dimensions()};
    device.memcpyDeviceToHost(values.data(), map.data(), bytes);
    return values;
  }

  const Eigen::SyclDevice& device;
  std::size_t bytes;
  Eigen::TensorMap<tensor> map;
};

}  // namespace

int main() {
#ifdef EIGEN_OWN_DEVICE
  const Eigen::QueueInterface queue{sycl::queue{sycl::property::queue::in_order{}}};
#else
  const cistern::eigen_queue queue{cistern::device{}};
#endif
  const Eigen::SyclDevice device{&queue};

  // Small whole numbers, so that every order of summation gives the same bits.
  matrix host_a{n, n};
  for (Eigen::Index i = 0; i < host_a.size(); ++i) host_a.data()[i] = static_cast<float>(i % 7 - 3);
  const matrix host_b = host_a.reverse(Eigen::array<bool, 2>{true, false}).abs();
  const operand<2> a{device, host_a};
  const operand<2> b{device, host_b};

  int wrong = 0;
  const auto compare = [&]<int Rank>(const char* name, auto expression) {
    const Eigen::Tensor<float, Rank> expected = expression(host_a, host_b);
    operand<Rank> result{device, expected.constant(-1)};
    result.map.device(device) = expression(a.map, b.map);
    const Eigen::Tensor<bool, 0> same = (result.download() == expected).all();
    std::cout << name << (same() ? " matches the host\n" : " DIFFERS\n");
    wrong += same() ? 0 : 1;
  };
  const Eigen::array<Eigen::IndexPair<int>, 1> inner{{{1, 0}}};
  const auto with_temporaries = [&](const auto& x, const auto& y) {
    return x.contract(y, inner) + x.cumsum(0);
  };
  compare.operator()<2>("element-wise", [](const auto& x, const auto& y) { return x * y + x; });
  compare.operator()<0>("full reduction",
                        [](const auto& x, const auto& y) { return (x * y).sum(); });
  compare.operator()<1>("partial reduction", [](const auto& x, const auto& y) {
    return (x + y).maximum(Eigen::array<int, 1>{0});
  });
  compare.operator()<2>("contraction plus scan", with_temporaries);

  constexpr int repeats = 50;
  operand<2> result{device, host_a};
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) result.map.device(device) = with_temporaries(a.map, b.map);
  device.synchronize();
  const std::chrono::duration<double, std::micro> elapsed =
      std::chrono::steady_clock::now() - start;
  std::cerr << "contraction plus scan: " << elapsed.count() / repeats << " us\n";
  return wrong;
}
