// The objects behind one kind of the runtime's opaque handles.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "simulator/runtime/error.h"

namespace ingot::simulator {

// Handles are never reused, so one that has been destroyed is always refused.
template <typename Handle, typename Object, cudaError_t kInvalid = cudaErrorInvalidResourceHandle>
class Handles {
 public:
  Handle add(Object object) {
    const auto handle = reinterpret_cast<Handle>(last_ += 16);
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  Object& operator[](Handle handle) {
    const auto found = objects_.find(handle);
    require(found != objects_.end(), kInvalid);
    return found->second;
  }

  void erase(Handle handle) { require(objects_.erase(handle) == 1, kInvalid); }
  auto begin() { return objects_.begin(); }
  auto end() { return objects_.end(); }

 private:
  std::map<Handle, Object> objects_;
  uintptr_t last_ = 0x1000;
};

}  // namespace ingot::simulator
