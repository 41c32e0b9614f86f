/* Uses the C interface as an application would. Its arguments are the weights of the models `lookup` and `all`. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "all.h"
#include "lookup.h"

#define REQUIRE(condition) require(condition, __LINE__, #condition)
#define CUDA(call) REQUIRE((call) == cudaSuccess)
#define GIVES(code, call) gives(code, call, __LINE__)
#define OK(call) GIVES(INGOT_OK, call)

enum { kLength = 3, kWidth = 8 };

static void require(int condition, int line, const char* text) {
  if (condition) return;
  fprintf(stderr, "line %d: %s\n", line, text);
  exit(1);
}

static void gives(int32_t code, ingot_status status, int line) {
  require(status.code == code && (code == INGOT_OK) == (status.message[0] == '\0'), line, status.message);
}

/* One context with its stream and buffers. */
typedef struct {
  lookup_context* context;
  cudaStream_t stream;
  int64_t shape[3];
  ingot_tensor inputs[2];
  ingot_buffer output;
} Lane;

static void* allocate(size_t bytes) {
  void* data = NULL;
  CUDA(cudaMalloc(&data, bytes));
  return data;
}

static void open_lane(Lane* lane, const lookup_model* model, const ingot_context_options* options) {
  const float scale[kLength] = {1, 1, 1};
  void* const scale_data = allocate(sizeof scale);
  CUDA(cudaMemcpy(scale_data, scale, sizeof scale, cudaMemcpyHostToDevice));
  *lane = (Lane){.shape = {1, kLength, 1}};
  lane->inputs[0] = (ingot_tensor){allocate(kLength * sizeof(int64_t)), lane->shape, 2};
  lane->inputs[1] = (ingot_tensor){scale_data, lane->shape, 3};
  int64_t shape[3];
  OK(lookup_output_shape(lane->inputs, 2, 0, shape, &lane->output.bytes));
  REQUIRE(shape[1] == kLength && shape[2] == kWidth && lane->output.bytes == kLength * kWidth * sizeof(float));
  lane->output.data = allocate(lane->output.bytes);
  CUDA(cudaStreamCreate(&lane->stream));
  OK(lookup_context_create(model, options, &lane->context));
}

static void set_ids(Lane* lane, int64_t id) {
  const int64_t ids[kLength] = {id, id, id};
  CUDA(cudaMemcpy((void*)lane->inputs[0].data, ids, sizeof ids, cudaMemcpyHostToDevice));
}

static ingot_status run(Lane* lane) {
  return lookup_run(lane->context, lane->inputs, 2, &lane->output, 1, lane->stream);
}

/* Row `id` of the table begins with `id`, and the model doubles it. */
static int computed(Lane* lane, int64_t id) {
  float values[kLength][kWidth];
  OK(lookup_synchronize(lane->context, lane->stream));
  CUDA(cudaMemcpy(values, lane->output.data, sizeof values, cudaMemcpyDeviceToHost));
  return values[lane->shape[1] - 1][0] == 2 * id;
}

static void check_refusals(Lane lane) {
  const ingot_buffer output = lane.output;
  GIVES(INGOT_INVALID_ARGUMENT, lookup_run(NULL, lane.inputs, 2, &output, 1, lane.stream));
  GIVES(INGOT_INVALID_ARGUMENT, lookup_run(lane.context, lane.inputs, 1, &output, 1, lane.stream));
  lane.output = (ingot_buffer){output.data, output.bytes - 1};
  GIVES(INGOT_INVALID_ARGUMENT, run(&lane));
  lane.output = (ingot_buffer){(char*)output.data + 4, output.bytes};
  GIVES(INGOT_INVALID_ARGUMENT, run(&lane));
  lane.output = (ingot_buffer){(void*)lane.inputs[1].data, output.bytes};
  GIVES(INGOT_INVALID_ARGUMENT, run(&lane));
  lane.inputs[0].rank = 1;
  GIVES(INGOT_INVALID_SHAPE, run(&lane));
}

static void check_callers_capture(Lane* lane) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CUDA(cudaStreamBeginCapture(lane->stream, cudaStreamCaptureModeGlobal));
  OK(run(lane));
  CUDA(cudaStreamEndCapture(lane->stream, &graph));
  CUDA(cudaGraphInstantiate(&executable, graph, 0));
  set_ids(lane, 9);
  CUDA(cudaGraphLaunch(executable, lane->stream));
  REQUIRE(computed(lane, 9));
}

int main(int argc, char** argv) {
  REQUIRE(argc == 3);
  const ingot_description* description;
  const ingot_port* port;
  OK(lookup_describe(&description));
  OK(lookup_input_port(0, &port));
  REQUIRE(description->input_count == 2 && description->workspace_bytes > 0);
  REQUIRE(strcmp(port->axes[1].label, "length") == 0 && port->element_type == INGOT_INT64 && port->index_limit == 10);
  GIVES(INGOT_INVALID_ARGUMENT, lookup_output_port(1, &port));

  lookup_model* model;
  all_model* other;
  GIVES(INGOT_INVALID_FILE, lookup_model_load(argv[2], 0, &model));
  REQUIRE(model == NULL);
  GIVES(INGOT_NO_DEVICE, lookup_model_load(argv[1], 99, &model));
  OK(lookup_model_load(argv[1], 0, &model));
  OK(all_model_load(argv[2], 0, &other));

  Lane first, second;
  ingot_context_options options = {sizeof options, allocate(description->workspace_bytes), 1, /*most_graphs=*/2};
  GIVES(INGOT_INVALID_ARGUMENT, lookup_context_create(model, &options, &second.context));
  options.workspace_bytes = description->workspace_bytes;
  open_lane(&first, model, NULL);
  open_lane(&second, model, &options);
  check_refusals(first);
  OK(lookup_prepare(first.context, first.inputs, 2, &first.output, 1));

  /* The second context meets more sizes than it keeps graphs for. */
  for (int id = 1; id < 8; ++id) {
    second.shape[1] = 1 + id % kLength;
    set_ids(&first, id);
    set_ids(&second, id + 1);
    OK(run(&first));
    OK(run(&second));
    REQUIRE(computed(&first, id) && computed(&second, id + 1));
  }

  set_ids(&first, 10);
  OK(run(&first));
  OK(lookup_synchronize(second.context, second.stream));
  GIVES(INGOT_INDEX_OUT_OF_RANGE, lookup_synchronize(first.context, first.stream));
  check_callers_capture(&first);

  OK(lookup_context_destroy(first.context));
  OK(lookup_context_destroy(second.context));
  OK(lookup_model_destroy(model));
  OK(all_model_destroy(other));
  puts("done");
  return 0;
}
