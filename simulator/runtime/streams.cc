#include "simulator/runtime/streams.h"

#include <algorithm>
#include <utility>

namespace ingot::simulator {
namespace {

thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

bool is_legacy(cudaStream_t stream) { return stream == nullptr || stream == cudaStreamLegacy; }

}  // namespace

template <typename Predicate>
void Streams::spoil_captures(cudaError_t code, const Predicate& forbids) {
  bool allowed = true;
  for (auto& [handle, stream] : streams_) {
    if (!stream.capture || !forbids(stream)) continue;
    stream.capture->invalidated = true;
    allowed = false;
  }
  require(allowed, code);
}

Streams::Stream& Streams::find(cudaStream_t stream) {
  if (is_legacy(stream)) return legacy_;
  if (stream != cudaStreamPerThread) return streams_[stream];
  cudaStream_t& own = per_thread_[std::this_thread::get_id()];
  if (!own) own = create(cudaStreamDefault);
  return streams_[own];
}

Streams::Stream& Streams::use(cudaStream_t stream) {
  if (is_legacy(stream)) {
    spoil_captures(cudaErrorStreamCaptureImplicit,
                   [](const Stream& other) { return (other.flags & cudaStreamNonBlocking) == 0; });
  }
  Stream& found = find(stream);
  require(!found.capture || !found.capture->invalidated, cudaErrorStreamCaptureInvalidated);
  return found;
}

bool Streams::submit(cudaStream_t stream, Node node) {
  Stream& target = use(stream);
  if (!target.capture) {
    node.run();
    return true;
  }
  target.capture->graph.push_back(std::move(node));
  target.clock[stream] = ++target.capture->submitted[stream];
  return false;
}

void Streams::record(cudaEvent_t event, cudaStream_t stream) {
  Event& marker = events_[event];
  const Stream& source = use(stream);
  marker = {marker.flags, std::chrono::steady_clock::now(), source.capture != nullptr, source.capture, source.clock};
}

void Streams::wait(cudaStream_t stream, cudaEvent_t event) {
  const Event& marker = events_[event];
  Stream& waiter = use(stream);
  if (!marker.time) return;
  const std::shared_ptr<Capture> capture = marker.capture.lock();
  require(!marker.captured || capture);
  if (waiter.capture && waiter.capture != capture) {
    waiter.capture->invalidated = true;
    throw CallError{capture ? cudaErrorStreamCaptureMerge : cudaErrorStreamCaptureIsolation};
  }
  if (!capture) return;
  if (is_legacy(stream)) {
    capture->invalidated = true;
    throw CallError{cudaErrorStreamCaptureImplicit};
  }
  waiter.capture = capture;
  for (const auto& [other, count] : marker.clock) waiter.clock[other] = std::max(waiter.clock[other], count);
}

float Streams::milliseconds_between(cudaEvent_t start, cudaEvent_t end) {
  const auto time_of = [&](cudaEvent_t event) {
    require_not_captured(event);
    const Event& marker = events_[event];
    require(marker.time && (marker.flags & cudaEventDisableTiming) == 0, cudaErrorInvalidResourceHandle);
    return *marker.time;
  };
  return std::chrono::duration<float, std::milli>(time_of(end) - time_of(start)).count();
}

void Streams::begin_capture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  require(!is_legacy(stream), cudaErrorStreamCaptureUnsupported);
  Stream& origin = find(stream);
  require(!origin.capture, cudaErrorIllegalState);
  origin.capture = std::make_shared<Capture>(stream, mode, std::this_thread::get_id());
}

Graph Streams::end_capture(cudaStream_t stream) {
  const std::shared_ptr<Capture> capture = find(stream).capture;
  require(capture != nullptr, cudaErrorIllegalState);
  require(capture->origin == stream, cudaErrorStreamCaptureUnmatched);
  require(capture->mode == cudaStreamCaptureModeRelaxed || capture->thread == std::this_thread::get_id(),
          cudaErrorStreamCaptureWrongThread);

  const bool joined = find(stream).clock == capture->submitted;
  for (auto& [handle, member] : streams_) {
    if (member.capture == capture) member = {.flags = member.flags};
  }
  require(!capture->invalidated, cudaErrorStreamCaptureInvalidated);
  require(joined, cudaErrorStreamCaptureUnjoined);
  return std::move(capture->graph);
}

cudaStreamCaptureStatus Streams::capture_status(cudaStream_t stream) {
  const std::shared_ptr<Capture>& capture = find(stream).capture;
  if (!capture) return cudaStreamCaptureStatusNone;
  return capture->invalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

cudaStreamCaptureMode Streams::exchange_thread_mode(cudaStreamCaptureMode mode) {
  return std::exchange(thread_mode, mode);
}

void Streams::require_not_capturing(cudaStream_t stream) {
  const Stream& own = use(stream);
  spoil_captures(cudaErrorStreamCaptureUnsupported, [&](const Stream& other) { return &other == &own; });
}

void Streams::require_not_captured(cudaEvent_t event) {
  const Event& marker = events_[event];
  if (const auto capture = marker.capture.lock()) capture->invalidated = true;
  require(!marker.captured, cudaErrorCapturedEvent);
}

void Streams::require_no_capture() {
  spoil_captures(cudaErrorStreamCaptureUnsupported, [](const Stream&) { return true; });
}

void Streams::require_unsafe_call_allowed() {
  if (thread_mode == cudaStreamCaptureModeRelaxed) return;
  spoil_captures(cudaErrorStreamCaptureUnsupported, [](const Stream& stream) {
    const Capture& capture = *stream.capture;
    if (capture.thread == std::this_thread::get_id()) return capture.mode != cudaStreamCaptureModeRelaxed;
    return capture.mode == cudaStreamCaptureModeGlobal && thread_mode == cudaStreamCaptureModeGlobal;
  });
}

}  // namespace ingot::simulator
