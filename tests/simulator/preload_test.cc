// The simulator as users meet it: preloaded into a program that was linked to the real runtime.
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>

namespace {

struct Outcome {
  int status;
  std::string output;
};

Outcome run_sample(const std::string& environment) {
  const std::string command = environment + " LD_PRELOAD='" INGOT_SIMULATOR "' '" INGOT_SAMPLE "' 2>&1";
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor): the shell sets the variables
  std::string output;
  for (int character = 0; (character = std::fgetc(pipe)) != EOF;) output += static_cast<char>(character);
  const int status = pclose(pipe);
  return {WEXITSTATUS(status), output};
}

TEST(Preload, ChoosesTheImageThatADriverWould) {
  EXPECT_EQ(run_sample("").output, "ingot simulator (sm_90) ran 900: no error\n");
  EXPECT_EQ(run_sample("INGOT_SIM_ARCH=sm_86").output, "ingot simulator (sm_86) ran 800: no error\n");
  EXPECT_EQ(run_sample("INGOT_SIM_ARCH=sm_75").output, "ingot simulator (sm_75) ran 750: no error\n");
}

TEST(Preload, RefusesBadSettings) {
  const Outcome outcome = run_sample("INGOT_SIM_ARCH=sm_12");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_NE(outcome.output.find("use one of sm_75"), std::string::npos) << outcome.output;
  EXPECT_EQ(run_sample("INGOT_SIM_THREADS=0").status, 2);
}

TEST(Preload, WritesCounters) {
  const std::string path = testing::TempDir() + "ingot_counters_" + std::to_string(getpid()) + ".json";
  ASSERT_EQ(run_sample("INGOT_SIM_THREADS=3 INGOT_SIM_COUNTERS='" + path + "'").status, 0);
  const auto counters = nlohmann::json::parse(std::ifstream(path));
  std::filesystem::remove(path);

  for (const char* name : {"graph_launches", "kernel_launches", "allocations", "synchronizations"}) {
    EXPECT_EQ(counters.at(name), 1) << name;
  }
  EXPECT_EQ(counters.at("calls").at("cudaStreamBeginCapture"), 1);
  ASSERT_EQ(counters.at("launches").size(), 2);
  const auto& launch = counters.at("launches").at(0);
  EXPECT_EQ(launch.at("kernel"), "pause_thrice()");
  EXPECT_EQ(launch.at("grid"), nlohmann::json({5, 2, 1}));
  EXPECT_EQ(launch.at("block"), nlohmann::json({64, 1, 1}));
  // Ten blocks of two warps.
  EXPECT_EQ(launch.at("instructions"), nlohmann::json({{"bar", 3 * 20}, {"ret", 20}}));
}

}  // namespace
