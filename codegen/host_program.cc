#include "codegen/host_program.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "codegen/host_calls.h"
#include "codegen/host_steps.h"
#include "codegen/kernel_files.h"
#include "codegen/ports.h"
#include "codegen/weights_file.h"
#include "ir/sizes.h"

namespace ingot {
namespace {

using Kind = Buffer::Kind;

class HostProgramEmitter {
 public:
  HostProgramEmitter(const Program& program, std::string_view name)
      : program_(program),
        name_(name),
        inputs_(buffers_of(program, Kind::kInput)),
        outputs_(buffers_of(program, Kind::kOutput)) {}

  std::string emit() && {
    line("// The inputs, outputs and weights of {}, and the launches of one run.", name_);
    line("#include \"{}_program.h\"\n", name_);
    line("#include \"kernels/kernels.h\"");
    line("#include \"runtime_stub/device/index.h\"");
    std::vector<std::string> headers = routine_headers(program_);
    headers.insert(headers.end(), {"buffers.h", "cuda.h", "embedding.h", "run.h"});
    if (std::ranges::any_of(program_.steps, [](const Step& step) { return std::holds_alternative<Fork>(step); }))
      headers.emplace_back("fork.h");
    std::ranges::sort(headers);
    for (const std::string& header : headers) line("#include \"runtime_stub/host/{}\"", header);
    line("\nINGOT_DEFINE_WEIGHTS({});\n", name_);
    line("namespace {}_program {{\nnamespace {{\n", name_);
    line("using namespace {}_kernels;\nusing ingot::host::check;\n", name_);
    const std::string tables[] = {ports("Input", inputs_), ports("Output", outputs_), dimensions(), weights(),
                                  faults()};
    const std::string state = states();
    emit_call_tables(program_, out_);
    sizes();
    extents();
    requirements();
    if (program_.has_device_sizes()) {
      line("void announce_sizes(const int64_t* values, int64_t* on_device, ingot_stream stream) {{");
      line("  check(store_sizes(values, on_device, stream));\n}}\n");
    }
    const bool has_libraries = !program_.libraries().empty();
    if (has_libraries) line("void open_libraries(ingot::host::Slot& libraries) {{ libraries.get<Libraries>(); }}\n");
    emit_enqueue(program_, out_);
    line("}}  // namespace\n");
    line("const ingot::host::Program kProgram = {{");
    line("    {{\"{}\", \"{}\", {}, {}, /*weight_bytes=*/{}, /*workspace_bytes=*/{}}},", name_,
         name(program_.precision), inputs_.size() - state_count(), outputs_.size() - state_count(),
         program_.weight_bytes, program_.arena_bytes);
    line("    /*fingerprint=*/\"{}\",", fingerprint(program_));
    for (const std::string& table : tables) line("    {},", table);
    line("    compute_extents,\n    unmet_requirement,\n    enqueue,");
    line("    /*is_capturable=*/{},", program_.is_capturable());
    int64_t tickets = 0;
    for (const Launch& launch : program_.launches)
      tickets = std::max(tickets, launch.first_ticket + program_.kernels[launch.kernel].tickets());
    line("    /*tickets=*/{},\n    {},", tickets, state);
    line("    {},", program_.has_device_sizes() ? "announce_sizes" : "/*announce_sizes=*/nullptr");
    line("    {},", has_libraries ? "open_libraries" : "/*open_libraries=*/nullptr");
    line("    INGOT_WEIGHTS({}),\n}};\n", name_);
    line("}}  // namespace {}_program", name_);
    return out_.text();
  }

 private:
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    out_.line(format, std::forward<Arguments>(arguments)...);
  }

  // Returns the initialiser of a Span over the table; C++ has no empty arrays.
  std::string table(std::string_view type, const std::string& variable, std::span<const std::string> rows) {
    if (rows.empty()) return fmt::format("/*{}=*/{{}}", variable);
    line("constexpr {} {}[] = {{\n    {},\n}};\n", type, variable, fmt::join(rows, ",\n    "));
    return variable;
  }

  std::string ports(std::string_view role, std::span<const Buffer* const> buffers) {
    std::vector<std::string> rows;
    for (const Buffer* buffer : buffers) {
      std::vector<std::string> axes;
      for (const Expr extent : buffer->declared.shape) {
        const auto [range, label] = describe_axis(program_, extent);
        axes.push_back(fmt::format("{{{}, {}, {}}}", range.low, range.high, quote(label)));
      }
      const std::string variable = axes.empty() ? "nullptr" : fmt::format("k{}{}Axes", role, rows.size());
      if (!axes.empty()) out_.list(fmt::format("constexpr ingot_axis {}[] = {{", variable), axes, "};");
      rows.push_back(port_initialiser(*buffer, variable));
    }
    return table("ingot_port", fmt::format("k{}s", role), rows);
  }

  std::string source_of(const Dimension& dimension) const {
    for (size_t input = 0; input < inputs_.size(); ++input) {
      const Shape& shape = inputs_[input]->declared.shape;
      const auto axis = std::ranges::find(shape, dimension.symbol);
      if (axis != shape.end())
        return fmt::format("{{/*input=*/{}, /*axis=*/{}{}}}", input, axis - shape.begin(),
                           dimension.is_on_device ? ", /*is_on_device=*/true" : "");
    }
    fail("the dimension {} is the extent of no input axis", quote(dimension.label));
  }

  std::string dimensions() {
    std::vector<std::string> rows;
    for (const Dimension& dimension : program_.dimensions) rows.push_back(source_of(dimension));
    return table("ingot::host::Dimension", "kDimensions", rows);
  }

  size_t state_count() const {
    return std::ranges::count_if(inputs_, [](const Buffer* input) { return input->state.has_value(); });
  }

  std::string states() {
    std::vector<std::string> rows;
    for (const Buffer* input : std::span(inputs_).last(state_count())) {
      rows.push_back(fmt::format("{{/*growing_axis=*/{}, /*is_in_place=*/{}, /*is_overwritten=*/{}, {}}}",
                                 input->state->growing_axis, input->state->is_in_place, input->state->is_overwritten,
                                 element_constant(input->state->model_type)));
    }
    return table("ingot::host::StateForm", "kStates", rows);
  }

  std::string weights() {
    std::vector<std::string> rows;
    for (const StoredWeight& weight : stored_weights(program_)) {
      rows.push_back(fmt::format(R"({{{}, "{}", "{}", /*offset=*/{}, /*bytes=*/{}}})", quote(weight.name), weight.dtype,
                                 fmt::join(weight.shape, ","), weight.buffer->offset,
                                 weight.buffer->data.byte_count()));
    }
    return table("ingot::host::Weight", "kWeights", rows);
  }

  std::string faults() {
    std::vector<std::string> rows;
    for (const Launch& launch : program_.launches) {
      if (program_.kernels[launch.kernel].has_checks()) rows.push_back(quote(launch.fault));
    }
    return table("const char*", "kFaults", rows);
  }

  void sizes() {
    std::vector<std::string> fields;
    for (size_t index = 0; index < program_.dimensions.size(); ++index)
      fields.push_back(fmt::format("values[{}]", index));
    line("Sizes sizes_of(const int64_t*{}) {{", fields.empty() ? "" : " values");
    out_.list("  return {", fields, "};\n}\n", "          ");
  }

  void extents() {
    line("void compute_extents(const int64_t* values, [[maybe_unused]] int64_t* extents) {{");
    line("  [[maybe_unused]] const Sizes sizes = sizes_of(values);");
    for (const auto* buffers : {&inputs_, &outputs_}) {
      for (const Buffer* buffer : *buffers) {
        if (buffer->declared.rank() > 0) line("  // {}", quote(buffer->name));
        for (const Expr extent : buffer->declared.shape) {
          line("  *extents++ = {};", host_expression(mentions_found_size(extent) ? largest_value(extent) : extent));
        }
      }
    }
    line("}}\n");
  }

  void requirements() {
    line("const char* unmet_requirement(const int64_t* values) {{");
    line("  [[maybe_unused]] const Sizes sizes = sizes_of(values);");
    for (const auto& [condition, message] : program_.requirements) {
      line("  if (!({})) {{\n    return {};\n  }}", host_expression(condition), quote(message));
    }
    line("  return nullptr;\n}}\n");
  }

  const Program& program_;
  std::string_view name_;
  std::vector<const Buffer*> inputs_;
  std::vector<const Buffer*> outputs_;
  Writer out_;
};

}  // namespace

std::string emit_host_program(const Program& program, std::string_view name) {
  return HostProgramEmitter(program, name).emit();
}

}  // namespace ingot
