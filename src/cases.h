// What `verify` is asked to check, and what it finds.
#pragma once

#include <string>
#include <vector>

#include "src/comparison.h"
#include "src/failure.h"
#include "src/files.h"

namespace ingot {

struct OutputResult {
  std::string data_set;
  std::string name;
  Comparison comparison;
};

struct Case {
  enum class Kind : uint8_t {
    kModel,     // an ONNX file, compared with the interpreter
    kProject,   // a compiled folder, compared with the outputs in --inputs
    kTestCase,  // a folder in ONNX's test layout
  };

  Kind kind = Kind::kModel;
  fs::path path;

  Precision precision = Precision::kStrict;
  std::vector<std::string> kernel_kinds;  // for each launch, on the first data set
  std::vector<OutputResult> outputs;
  Failure outcome = {ExitStatus::kDone, ""};  // the worst so far

  void record(const Failure& failure) {
    if (failure.status > outcome.status) outcome = failure;
  }
};

// A folder that is neither a project nor a test case stands for all the test cases under it.
std::vector<Case> find_cases(const std::vector<std::string>& operands);

std::vector<fs::path> data_sets(const fs::path& test_case);
// From case.json, if there is one.
Tolerances read_tolerances(const fs::path& test_case);

// A row for each output, and a last line that counts the cases.
std::string results_table(const std::vector<Case>& cases);
std::string results_json(const std::vector<Case>& cases, const std::string& device, bool simulated);

}  // namespace ingot
