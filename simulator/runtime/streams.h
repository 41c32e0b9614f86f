// Streams, events and stream capture. Work runs when it is submitted, unless its stream is capturing.
#pragma once

#include <driver_types.h>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "simulator/runtime/handles.h"

namespace ingot::simulator {

struct Node {
  cudaGraphNodeType type;
  std::function<void()> run;
};

// In the order of capture, which respects every dependency.
using Graph = std::vector<Node>;

class Streams {
 public:
  cudaStream_t create(unsigned flags) { return streams_.add({.flags = flags}); }
  void destroy(cudaStream_t stream) { streams_.erase(stream); }
  unsigned flags(cudaStream_t stream) { return find(stream).flags; }
  // Returns whether the node ran, rather than being captured.
  bool submit(cudaStream_t stream, Node node);

  cudaEvent_t create_event(unsigned flags) { return events_.add({.flags = flags}); }
  void destroy_event(cudaEvent_t event) { events_.erase(event); }
  void record(cudaEvent_t event, cudaStream_t stream);
  void wait(cudaStream_t stream, cudaEvent_t event);
  float milliseconds_between(cudaEvent_t start, cudaEvent_t end);

  void begin_capture(cudaStream_t stream, cudaStreamCaptureMode mode);
  Graph end_capture(cudaStream_t stream);
  cudaStreamCaptureStatus capture_status(cudaStream_t stream);
  static cudaStreamCaptureMode exchange_thread_mode(cudaStreamCaptureMode mode);

  // Each throws the device's error if a capture forbids the call, and spoils that capture.
  void require_not_capturing(cudaStream_t stream);
  void require_not_captured(cudaEvent_t event);
  void require_no_capture();
  void require_unsafe_call_allowed();

 private:
  // For each stream of a capture, how many of its nodes come before some point.
  using Clock = std::map<cudaStream_t, size_t>;

  struct Capture {
    cudaStream_t origin;
    cudaStreamCaptureMode mode;
    std::thread::id thread;
    Graph graph;
    Clock submitted;
    bool invalidated = false;
  };

  struct Stream {
    unsigned flags = 0;
    std::shared_ptr<Capture> capture;
    Clock clock;
  };

  struct Event {
    unsigned flags = 0;
    std::optional<std::chrono::steady_clock::time_point> time;
    bool captured = false;
    std::weak_ptr<Capture> capture;
    Clock clock;
  };

  Stream& find(cudaStream_t stream);
  // Also applies the rules for new work: of the legacy stream, and of spoilt captures.
  Stream& use(cudaStream_t stream);
  template <typename Predicate>
  void spoil_captures(cudaError_t code, const Predicate& forbids);

  Stream legacy_;
  Handles<cudaStream_t, Stream> streams_;
  std::map<std::thread::id, cudaStream_t> per_thread_;
  Handles<cudaEvent_t, Event> events_;
};

}  // namespace ingot::simulator
