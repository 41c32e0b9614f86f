#include "simulator/runtime/counters.h"

#include "simulator/text.h"

namespace ingot::simulator {
namespace {

std::string to_object(const std::map<std::string_view, uint64_t>& counts) {
  std::vector<std::string> members;
  for (const auto& [name, count] : counts) members.push_back(formatted("{:?}: {}", name, count));
  return formatted("{{{}}}", joined(members, ", "));
}

}  // namespace

void Counters::add_launch(const Launch& launch, const OpcodeCounts& counts) {
  std::map<std::string_view, uint64_t> instructions;
  for (size_t index = 1; index < counts.size(); ++index) {
    if (counts[index] != 0) instructions[launch.kernel->opcodes[index]] = counts[index];
  }
  launches_.push_back(formatted(
      "\n    {{\"kernel\": {:?}, \"grid\": [{}], \"block\": [{}], \"shared_bytes\": {}, \"instructions\": {}}}",
      launch.kernel->name, to_string(launch.grid), to_string(launch.block),
      launch.kernel->static_shared_bytes + launch.dynamic_shared_bytes, to_object(instructions)));
}

std::string Counters::to_json() const {
  return formatted(R"({{
  "graph_launches": {},
  "kernel_launches": {},
  "allocations": {},
  "synchronizations": {},
  "calls": {},
  "launches": [{}
  ]
}}
)",
                   graph_launches, kernel_launches, allocations, synchronizations, to_object(calls),
                   joined(launches_, ","));
}

}  // namespace ingot::simulator
