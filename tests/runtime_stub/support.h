// A folder for each test, and the message that some work fails with.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "runtime_stub/host/error.h"

namespace ingot::host {

class FolderTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  std::string write(const std::string& name, const std::string& bytes) const {
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }

  std::string folder_ = testing::TempDir() + "ingot-test-XXXXXX";
};

template <class Work>
std::string failure_of(const Work& work) {
  return status_of(work).message;
}

}  // namespace ingot::host
