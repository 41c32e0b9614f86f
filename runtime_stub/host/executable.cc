#include "runtime_stub/host/executable.h"

#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <utility>

#include "runtime_stub/host/arguments.h"
#include "runtime_stub/host/context.h"
#include "runtime_stub/host/element_type.h"
#include "runtime_stub/host/error.h"
#include "runtime_stub/host/file.h"
#include "runtime_stub/host/profile.h"
#include "runtime_stub/host/seeded_tensor.h"
#include "runtime_stub/host/state_files.h"
#include "runtime_stub/host/tensor_folder.h"

INGOT_HOST_BEGIN
namespace {

// Relative to the executable, so that a project can be moved.
std::string find_weights(const Program& program) {
  char self[PATH_MAX] = {};
  if (readlink("/proc/self/exe", self, sizeof self - 1) < 0) self[0] = '\0';
  const std::string file = program.description.name + std::string(".safetensors");
  std::string folder = self;
  for (int level = 0; level < 2; ++level) {
    folder = folder.substr(0, folder.rfind('/'));
    if (exists(folder + "/" + file)) return folder + "/" + file;
  }
  fail(INGOT_INVALID_FILE, "%s is neither beside %s nor in the folder above; name it with --weights", file.c_str(),
       self);
}

struct GivenInputs {
  std::vector<PortTensor> ports;
  TensorForm form = TensorForm::kProto;
};

int32_t type_in_files(const Program& program, size_t input) {
  const size_t first_state = program.callers_inputs().size();
  return input < first_state ? program.inputs[input].element_type : program.states[input - first_state].model_type;
}

GivenInputs seeded_inputs(const Program& program, const std::string& dims) {
  Shapes shapes(program);
  shapes.assume(choose_sizes(program, dims));
  GivenInputs inputs;
  for (const ingot_port& port : program.inputs) {
    const int64_t* const shape = shapes.input(inputs.ports.size());
    inputs.ports.push_back({port.role, seeded_tensor(port.name, type_in_files(program, inputs.ports.size()),
                                                     {shape, shape + port.rank}, port.index_limit)});
  }
  return inputs;
}

GivenInputs read_inputs(const Program& program, const std::string& folder) {
  std::vector<PortTensor> ports;
  for (const ingot_port& port : program.inputs) {
    ports.push_back({port.role, {port.name, type_in_files(program, ports.size()), {}, {}}});
    for (size_t axis = 0; axis < port.rank; ++axis) ports.back().tensor.shape.push_back(port.axes[axis].least);
  }
  FoundValues found = read_values(folder, "input", wanted_by(ports));
  if (const std::string strays = describe_strays(folder, wanted_by(ports), program.outputs); !strays.empty())
    std::fprintf(stderr, "warning: %s\n", strays.c_str());
  fill_ports(ports, std::move(found.values));
  return {std::move(ports), found.form};
}

bool same_folder(const std::string& a, const std::string& b) {
  struct stat first = {};
  struct stat second = {};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

// Where a run finds an input or leaves an output: on the device, unless it is one of strings.
class PortMemory {
 public:
  PortMemory(int32_t element_type, size_t bytes)
      : is_text_(element_type == INGOT_STRING),
        strings_(is_text_ ? bytes / sizeof(ingot_string) : 0),
        device_(allocate(is_text_ ? 0 : bytes, "an input or an output")) {}

  void* data() { return is_text_ ? strings_.data() : device_.get(); }

  // Strings are only borrowed.
  void fill(const std::string& data, cudaStream_t stream) {
    if (is_text_) {
      strings_ = strings_in(data);
    } else {
      copy_and_wait(device_.get(), data.data(), data.size(), cudaMemcpyHostToDevice, stream);
    }
  }

  std::string contents(size_t bytes, cudaStream_t stream) const {
    std::string data(is_text_ ? 0 : bytes, '\0');
    copy_and_wait(data.data(), device_.get(), data.size(), cudaMemcpyDeviceToHost, stream);
    for (size_t index = 0; is_text_ && index < bytes / sizeof(ingot_string); ++index) {
      append_string(data, {strings_[index].data, strings_[index].size});
    }
    return data;
  }

 private:
  bool is_text_;
  std::vector<ingot_string> strings_;
  DeviceMemory device_;
};

// With no past, a merged decoder's other caches are only placeholders.
bool has_empty_state(const Program& program, const GivenInputs& given) {
  for (size_t index = 0; index < program.states.size(); ++index) {
    const int axis = program.states[index].growing_axis;
    const std::vector<int64_t>& shape = given.ports[program.callers_inputs().size() + index].tensor.shape;
    if (program.states[index].is_in_place && !program.states[index].is_overwritten && axis < 0) continue;
    if (axis < 0 || shape.size() != program.pasts()[index].rank || shape[axis] > 0) return false;
  }
  return true;
}

void execute(const Program& program, const Arguments& arguments) {
  const GivenInputs given =
      arguments.inputs.empty() ? seeded_inputs(program, arguments.dims) : read_inputs(program, arguments.inputs);
  const bool starts_empty = has_empty_state(program, given);
  std::vector<ingot_tensor> inputs(program.inputs.size());
  std::vector<ingot_buffer> outputs(program.callers_outputs().size());
  const Span<ingot_tensor> all_inputs(inputs.data(), program.callers_inputs().size());
  const Span<ingot_buffer> all_outputs(outputs.data(), outputs.size());
  for (size_t index = 0; index < (starts_empty ? all_inputs.size() : inputs.size()); ++index) {
    const std::vector<int64_t>& shape = given.ports[index].tensor.shape;
    inputs[index] = {nullptr, shape.data(), shape.size()};
  }
  Shapes shapes(program);
  shapes.resolve({inputs.data(), inputs.size()});

  const std::string weights =
      arguments.weights.empty() && !program.embedded_weights ? find_weights(program) : arguments.weights;
  const Model model(program, weights.empty() ? nullptr : weights.c_str(), 0);
  Context context(model, nullptr);
  const Stream stream = create_stream();
  std::vector<PortMemory> memory;
  for (size_t index = 0; index < all_inputs.size(); ++index) {
    PortMemory& input = memory.emplace_back(program.inputs[index].element_type, shapes.input_bytes(index));
    input.fill(given.ports[index].tensor.data, stream.get());
    inputs[index].data = input.data();
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    const size_t bytes = shapes.output_bytes(index);
    outputs[index] = {memory.emplace_back(program.outputs[index].element_type, bytes).data(), bytes};
  }
  for (size_t index = 0; !starts_empty && index < program.states.size(); ++index) {
    load_state(program, context.state(), index, given.ports[all_inputs.size() + index].tensor, stream.get());
  }
  const int64_t past_length = context.state().length();

  context.run(all_inputs, all_outputs, stream.get());
  context.synchronize(stream.get());

  if (!arguments.outputs.empty()) {
    std::vector<PortTensor> results(outputs.size());
    for (size_t index = 0; index < outputs.size(); ++index) {
      const ingot_port& port = program.outputs[index];
      const int64_t* const shape = context.result_shape(index);
      const size_t bytes = byte_size(port.element_type, shape, port.rank);
      std::string data = memory[all_inputs.size() + index].contents(bytes, stream.get());
      results[index] = {port.role, {port.name, port.element_type, {shape, shape + port.rank}, std::move(data)}};
    }
    for (size_t index = 0; index < program.states.size(); ++index) {
      results.push_back({program.presents()[index].role, saved_state(program, context.state(), index, stream.get())});
    }
    // Output files beside the inputs are a test's expected values.
    write_values(arguments.outputs, "output", join_ports(std::move(results)), given.form,
                 !same_folder(arguments.inputs, arguments.outputs));
  } else if (arguments.runs == 0) {
    std::printf("%s ran once; --outputs keeps its results, and --runs times it\n", program.description.name);
  }
  const RepeatedRun repeated{context, all_inputs, all_outputs, past_length, stream.get()};
  if (arguments.runs > 0) time_runs(arguments, repeated);
  if (arguments.profile) profile_runs(arguments.runs, repeated);
}

int exit_status(int32_t code) {
  switch (code) {
    case INGOT_OK: return 0;
    case INGOT_INVALID_ARGUMENT:
    case INGOT_INVALID_SHAPE:
    case INGOT_INVALID_FILE:
    case INGOT_INVALID_STRING:
    case INGOT_STATE_FULL:
    case INGOT_SIZE_OUT_OF_RANGE:
    case INGOT_INDEX_OUT_OF_RANGE: return 2;
    case INGOT_OUT_OF_MEMORY:
    case INGOT_NO_DEVICE: return 3;
    default: return 4;
  }
}

}  // namespace

int run_executable(const Program& program, int count, const char* const* words) {
  const ingot_status status = status_of([&] {
    const Arguments arguments = parse_arguments(count, words);
    if (arguments.help) {
      std::printf("Usage: %s [FLAGS]\n\n%s", program.description.name, kUsage);
    } else {
      execute(program, arguments);
    }
  });
  if (status.code != INGOT_OK) std::fprintf(stderr, "error: %s\n", status.message);
  return exit_status(status.code);
}

INGOT_HOST_END
