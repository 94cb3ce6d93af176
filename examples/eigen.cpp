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
class operand : public Eigen::TensorMap<Eigen::Tensor<float, Rank>> {
public:
  operand(const Eigen::SyclDevice& on, const Eigen::Tensor<float, Rank>& like)
      : operand::TensorMap{static_cast<float*>(on.allocate(bytes_in(like))), like.dimensions()},
        device_{on} {
    device_.memcpyHostToDevice(this->data(), like.data(), bytes_in(like));
  }
  operand(const operand&) = delete;
  operand& operator=(const operand&) = delete;
  ~operand() { device_.deallocate(this->data()); }

  [[nodiscard]] Eigen::Tensor<float, Rank> download() const {
    Eigen::Tensor<float, Rank> values{this->dimensions()};
    device_.memcpyDeviceToHost(values.data(), this->data(), bytes_in(values));
    return values;
  }

private:
  static std::size_t bytes_in(const Eigen::Tensor<float, Rank>& t) {
    return static_cast<std::size_t>(t.size()) * sizeof(float);
  }

  const Eigen::SyclDevice& device_;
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
    result.device(device) = expression(a, b);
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
  for (int i = 0; i < repeats; ++i) result.device(device) = with_temporaries(a, b);
  device.synchronize();
  const std::chrono::duration<double, std::micro> elapsed =
      std::chrono::steady_clock::now() - start;
  std::cerr << "contraction plus scan: " << elapsed.count() / repeats << " us\n";
  return wrong;
}
