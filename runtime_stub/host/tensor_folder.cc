#include "runtime_stub/host/tensor_folder.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime_stub/host/element_type.h"
#include "runtime_stub/host/error.h"
#include "runtime_stub/host/file.h"
#include "runtime_stub/host/npy.h"
#include "runtime_stub/host/tensor_proto.h"

INGOT_HOST_BEGIN
namespace {

[[noreturn]] void refuse_path(const std::string& path) {
  fail(INGOT_INVALID_FILE, "%s: %s", path.c_str(), std::strerror(errno));
}

std::string proto_name(const char* role, size_t index) { return role + ("_" + std::to_string(index) + ".pb"); }

// A name from the model never leads out of the folder.
std::string npy_name(const std::string& name) {
  std::string file;
  for (const char character : name) {
    if (character == '/') {
      file += "%2F";
    } else {
      file += character;
    }
  }
  return file + ".npy";
}

// The N of each ROLE_N.pb, in ascending order. There may be gaps.
std::vector<int64_t> proto_numbers(const std::string& folder, const char* role) {
  DIR* const listing = opendir(folder.c_str());
  if (!listing) refuse_path(folder);
  std::vector<int64_t> numbers;
  while (const dirent* entry = readdir(listing)) {
    const char* const separator = std::strchr(entry->d_name, '_');
    const int64_t number = separator ? std::strtol(separator + 1, nullptr, 10) : -1;
    if (number < 0 || proto_name(role, number) != entry->d_name) continue;
    auto place = numbers.begin();
    while (place != numbers.end() && *place < number) ++place;
    numbers.insert(place, number);
  }
  closedir(listing);
  return numbers;
}

std::string listed(const std::vector<WantedTensor>& wanted) {
  std::string names;
  for (const WantedTensor& tensor : wanted) {
    if (!tensor.optional) names.append(names.empty() ? "\"" : ", \"").append(tensor.name).append("\"");
  }
  return names.empty() ? "none" : names;
}

bool is_read(const HostTensor& slot) { return slot.element_type != 0; }

// Optional tensors get only what the others leave.
void assign_in_order(std::vector<HostTensor>& unnamed, const std::vector<WantedTensor>& wanted,
                     std::vector<HostTensor>& slots) {
  int64_t spare = unnamed.size();
  for (size_t index = 0; index < slots.size(); ++index) spare -= !is_read(slots[index]) && !wanted[index].optional;
  size_t used = 0;
  for (size_t index = 0; index < slots.size() && used < unnamed.size(); ++index) {
    if (is_read(slots[index]) || (wanted[index].optional && spare-- <= 0)) continue;
    slots[index] = std::exchange(unnamed[used++], {});
  }
}

void make_folders(const std::string& folder) {
  for (size_t end = 1; end <= folder.size(); ++end) {
    if (end < folder.size() && folder[end] != '/') continue;
    const std::string part = folder.substr(0, end);
    if (!exists(part) && mkdir(part.c_str(), 0777) != 0 && errno != EEXIST) refuse_path(part);
  }
}

}  // namespace

FoundTensors read_tensors(const std::string& folder, const char* role, const std::vector<WantedTensor>& wanted) {
  FoundTensors found;
  std::vector<HostTensor> slots(wanted.size());
  std::vector<HostTensor> unnamed;
  for (const int64_t number : proto_numbers(folder, role)) {
    HostTensor tensor = read_tensor_proto(folder + "/" + proto_name(role, number));
    size_t index = 0;
    while (index < slots.size() && (is_read(slots[index]) || wanted[index].name != tensor.name)) ++index;
    if (index < slots.size()) {
      slots[index] = std::move(tensor);
    } else {
      tensor.name = proto_name(role, number) + (tensor.name.empty() ? "" : " (\"" + tensor.name + "\")");
      unnamed.push_back(std::move(tensor));
    }
  }
  for (size_t index = 0; index < slots.size(); ++index) {
    const std::string path = folder + "/" + npy_name(wanted[index].name);
    if (is_read(slots[index]) || !exists(path)) continue;
    slots[index] = read_npy(path);
    found.form = TensorForm::kNpy;
  }
  assign_in_order(unnamed, wanted, slots);

  for (const HostTensor& tensor : unnamed) {
    if (!is_read(tensor)) continue;
    fail(INGOT_INVALID_FILE, "%s/%s matches no %s; the model has %s", folder.c_str(), tensor.name.c_str(), role,
         listed(wanted).c_str());
  }
  for (size_t index = 0; index < slots.size(); ++index) {
    if (is_read(slots[index])) {
      slots[index].name = wanted[index].name;
      found.tensors.push_back(std::move(slots[index]));
    } else if (!wanted[index].optional) {
      fail(INGOT_INVALID_FILE, "%s has no file for the %s \"%s\"; add %s or %s (the model has %s)", folder.c_str(),
           role, wanted[index].name.c_str(), proto_name(role, found.tensors.size()).c_str(),
           npy_name(wanted[index].name).c_str(), listed(wanted).c_str());
    }
  }
  return found;
}

void write_tensors(const std::string& folder, const char* role, const std::vector<HostTensor>& tensors, TensorForm form,
                   bool may_replace) {
  const auto is_npy = [&](size_t index) {
    return form == TensorForm::kNpy && *traits(tensors[index].element_type).numpy;
  };
  const auto path = [&](size_t index) {
    return folder + "/" + (is_npy(index) ? npy_name(tensors[index].name) : proto_name(role, index));
  };
  const auto aside = [&](size_t index) {
    return folder + "/.ingot-" + std::to_string(getpid()) + "-" + std::to_string(index);
  };

  for (size_t index = 0; !may_replace && index < tensors.size(); ++index) {
    if (exists(path(index))) fail(INGOT_INVALID_FILE, "%s would be lost; choose another folder", path(index).c_str());
  }
  const bool is_new = !exists(folder);
  make_folders(folder);
  try {
    for (size_t index = 0; index < tensors.size(); ++index) {
      (is_npy(index) ? write_npy : write_tensor_proto)(aside(index), tensors[index]);
    }
    for (size_t index = 0; index < tensors.size(); ++index) {
      if (std::rename(aside(index).c_str(), path(index).c_str()) != 0) refuse_path(path(index));
    }
  } catch (...) {
    for (size_t index = 0; index < tensors.size(); ++index) unlink(aside(index).c_str());
    if (is_new) rmdir(folder.c_str());
    throw;
  }
}

INGOT_HOST_END
