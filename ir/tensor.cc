#include "ir/tensor.h"

#include <algorithm>
#include <numeric>

namespace ingot {

Tensor::Tensor(ElementType element, std::vector<int64_t> shape, std::span<const std::byte> bytes,
               std::shared_ptr<const void> owner)
    : element_(element), shape_(std::move(shape)), bytes_(bytes), owner_(std::move(owner)) {
  if (element != ElementType::kString && std::cmp_not_equal(bytes.size(), byte_size(element, count()))) {
    fail("{} bytes cannot hold {} elements of {}", bytes.size(), count(), name(element));
  }
}

Tensor::Tensor(ElementType element, std::vector<int64_t> shape, std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  *this = Tensor(element, std::move(shape), *owner, owner);
}

Tensor Tensor::of(ElementType element, std::vector<int64_t> shape, std::span<const Scalar> values) {
  std::vector<std::byte> bytes(byte_size(element, std::ssize(values)));
  for (int64_t offset = 0; offset < std::ssize(values); ++offset) {
    write_scalar(bytes.data(), element, offset, values[offset]);
  }
  return {element, std::move(shape), std::move(bytes)};
}

int64_t Tensor::count() const { return std::accumulate(shape_.begin(), shape_.end(), int64_t{1}, std::multiplies()); }

bool Tensor::operator==(const Tensor& other) const {
  return element_ == other.element_ && shape_ == other.shape_ &&
         (bytes_.data() == other.bytes_.data() || std::ranges::equal(bytes_, other.bytes_));
}

}  // namespace ingot
