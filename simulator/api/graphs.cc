// Runtime calls that capture, instantiate and launch graphs.
#include <algorithm>

#include "simulator/runtime/runtime.h"

using namespace ingot::simulator;

extern "C" {

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return call(__func__, [&](Runtime& runtime) { runtime.streams.begin_capture(stream, mode); });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return call(__func__, [&](Runtime& runtime) {
    required(graph) = nullptr;
    *graph = runtime.graphs.add(runtime.streams.end_capture(stream));
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return call(__func__, [&](Runtime& runtime) { required(status) = runtime.streams.capture_status(stream); });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return call(__func__, [&](Runtime&) { *mode = Streams::exchange_thread_mode(required(mode)); });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  if (nodes) not_implemented("cudaGraphGetNodes, other than to count the nodes,");
  return call(__func__, [&](Runtime& runtime) { required(count) = runtime.graphs[graph].size(); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  return call(__func__,
              [&](Runtime& runtime) { required(executable) = runtime.executable_graphs.add(runtime.graphs[graph]); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphExecUpdateResultInfo* outcome) {
  return call(__func__, [&](Runtime& runtime) {
    Graph& current = runtime.executable_graphs[executable];
    const Graph& wanted = runtime.graphs[graph];
    required(outcome) = {cudaGraphExecUpdateSuccess};
    if (current.size() != wanted.size()) {
      outcome->result = cudaGraphExecUpdateErrorTopologyChanged;
    } else if (!std::ranges::equal(current, wanted, {}, &Node::type, &Node::type)) {
      outcome->result = cudaGraphExecUpdateErrorNodeTypeChanged;
    }
    require(outcome->result == cudaGraphExecUpdateSuccess, cudaErrorGraphExecUpdateFailure);
    current = wanted;
  });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
  return call(__func__, [&](Runtime& runtime) {
    static_cast<void>(runtime.executable_graphs[executable]);
    runtime.streams.require_not_capturing(stream);
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return call(__func__, [&](Runtime& runtime) {
    const Graph& graph = runtime.executable_graphs[executable];
    runtime.streams.require_not_capturing(stream);
    for (const Node& node : graph) node.run();
    ++runtime.counters.graph_launches;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call(__func__, [&](Runtime& runtime) { runtime.graphs.erase(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return call(__func__, [&](Runtime& runtime) { runtime.executable_graphs.erase(executable); });
}

}  // extern "C"
