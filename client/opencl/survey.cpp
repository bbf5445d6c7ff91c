#include "client/opencl/survey.h"

#include "proto/opencl_target.h"

#include <CL/cl_ext.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace perch::opencl {
namespace {

/// Asks about one device, until a question fails.
struct Inquiry {
  const Icd& icd;
  cl_device_id device;
  cl_int status = CL_SUCCESS;

  void ask(cl_device_info what, void* value, std::size_t size) {
    if (status == CL_SUCCESS)
      status = icd.device_info(device, what, size, value, nullptr);
  }
  void ask(cl_device_info what, auto& value) { ask(what, &value, sizeof value); }
  void ask(cl_device_info what, std::string& text) {
    if (status == CL_SUCCESS)
      status = ask_for_text(text, [&](auto... rest) { return icd.device_info(device, what, rest...); });
  }
  template <typename T>
  T answer(cl_device_info what) {
    T value{};
    ask(what, value);
    return value;
  }
};

std::string find_flaw(Inquiry& inquiry, const DeviceFacts& facts) {
  constexpr cl_uint alignment_bits = 128; // The most that ArrayInfo::alignment can be.
  if (facts.version.starts_with("OpenCL 1.0") || facts.version.starts_with("OpenCL 1.1"))
    return "it is older than OpenCL 1.2";
  if (!inquiry.answer<cl_bool>(CL_DEVICE_AVAILABLE))
    return "it is not available";
  if (!inquiry.answer<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE))
    return "it has no compiler";
  if (!inquiry.answer<cl_bool>(CL_DEVICE_ENDIAN_LITTLE))
    return "it is big-endian";
  if (inquiry.answer<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) < alignment_bits)
    return "its buffers are not aligned to 16 bytes";
  if (inquiry.answer<std::string>(CL_DEVICE_PROFILE) != "FULL_PROFILE")
    return "it has only the embedded profile";
  return {};
}

void describe_device(const Icd& icd, DeviceFacts& facts) {
  Inquiry inquiry{icd, facts.handle};
  inquiry.ask(CL_DEVICE_NAME, facts.name);
  inquiry.ask(CL_DEVICE_TYPE, facts.type);
  inquiry.ask(CL_DEVICE_VERSION, facts.version);
  inquiry.ask(CL_DRIVER_VERSION, facts.driver_version);
  inquiry.ask(CL_DEVICE_HOST_UNIFIED_MEMORY, facts.shares_memory);
  inquiry.ask(CL_DEVICE_MAX_COMPUTE_UNITS, facts.compute_units);
  inquiry.ask(CL_DEVICE_GLOBAL_MEM_SIZE, facts.memory_bytes);
  inquiry.ask(CL_DEVICE_MAX_MEM_ALLOC_SIZE, facts.largest_buffer);
  inquiry.ask(CL_DEVICE_LOCAL_MEM_SIZE, facts.local_bytes);
  inquiry.ask(CL_DEVICE_MAX_WORK_GROUP_SIZE, facts.group_items);
  inquiry.ask(CL_DEVICE_SINGLE_FP_CONFIG, facts.floats);
  std::vector<std::size_t> shape(std::max(inquiry.answer<cl_uint>(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS), 3U),
                                 1);
  inquiry.ask(CL_DEVICE_MAX_WORK_ITEM_SIZES, shape.data(), shape.size() * sizeof shape[0]);
  std::copy_n(shape.begin(), facts.group_shape.size(), facts.group_shape.begin());
  facts.flaw = find_flaw(inquiry, facts);
  if (facts.flaw.empty()) // Before 1.2, a device with no doubles may refuse the question.
    inquiry.ask(CL_DEVICE_DOUBLE_FP_CONFIG, facts.doubles);
  if (inquiry.status != CL_SUCCESS)
    facts.flaw = "it does not answer: " + describe(inquiry.status);
}

/// `ask(room, handles, count)` makes the call.
template <typename Handle>
cl_int list(std::vector<Handle>& handles, const auto& ask) {
  cl_uint count = 0;
  cl_int status = ask(0, nullptr, &count);
  handles.resize(status == CL_SUCCESS ? count : 0);
  if (!handles.empty())
    status = ask(count, handles.data(), nullptr);
  if (status != CL_SUCCESS)
    handles.clear();
  return status;
}

Platform describe_platform(const Icd& icd, cl_platform_id handle, std::size_t index) {
  Platform platform;
  const auto ask = [&](cl_platform_info what, std::string& text) {
    return ask_for_text(text, [&](auto... rest) { return icd.platform_info(handle, what, rest...); });
  };
  std::vector<cl_device_id> devices;
  cl_int status = ask(CL_PLATFORM_NAME, platform.name);
  if (status == CL_SUCCESS)
    status = ask(CL_PLATFORM_VERSION, platform.version);
  if (status == CL_SUCCESS)
    status =
        list(devices, [&](auto... rest) { return icd.get_devices(handle, CL_DEVICE_TYPE_ALL, rest...); });
  if (status != CL_SUCCESS && status != CL_DEVICE_NOT_FOUND)
    platform.error = describe(status);
  for (cl_device_id device : devices) {
    const std::string place = std::to_string(index) + ":" + std::to_string(platform.devices.size());
    describe_device(icd, platform.devices.emplace_back(DeviceFacts{handle, device, place, platform.name}));
  }
  return platform;
}

bool matches(const DeviceFacts& device, const std::string& wanted) {
  if (strcasecmp(wanted.c_str(), "gpu") == 0)
    return device.is_gpu();
  if (strcasecmp(wanted.c_str(), "cpu") == 0)
    return device.is_cpu();
  if (wanted.find(':') != std::string::npos && wanted.find_first_not_of("0123456789:") == std::string::npos)
    return wanted == device.place;
  return strcasestr(device.name.c_str(), wanted.c_str()) ||
         strcasestr(device.platform_name.c_str(), wanted.c_str());
}

/// The least is the best.
auto rank_of(const DeviceFacts& device) {
  return std::tuple(!device.flaw.empty(), device.is_cpu(), !device.is_gpu(), device.shares_memory);
}

} // namespace

Result<std::vector<Platform>> survey(const Icd& icd) {
  std::vector<cl_platform_id> handles;
  const cl_int status = list(handles, [&](auto... rest) { return icd.get_platforms(rest...); });
  if (status != CL_SUCCESS && status != CL_PLATFORM_NOT_FOUND_KHR)
    return failure("listing OpenCL's platforms: " + describe(status));
  if (handles.empty())
    return failure(icd.library + " finds no OpenCL platform: no vendor's driver is installed");
  std::vector<Platform> platforms;
  platforms.reserve(handles.size());
  for (cl_platform_id handle : handles)
    platforms.push_back(describe_platform(icd, handle, platforms.size()));
  return platforms;
}

Result<DeviceFacts> choose_device(std::span<const Platform> platforms, const std::string& wanted,
                                  bool gpus_only) {
  const DeviceFacts* best = nullptr;
  for (const Platform& platform : platforms)
    for (const DeviceFacts& device : platform.devices)
      if (matches(device, wanted) && (!best || rank_of(device) < rank_of(*best)))
        best = &device;
  if (!best)
    return failure(wanted.empty() ? "no OpenCL platform has a device"
                                  : "no OpenCL device matches '" + wanted + "'; perch doctor lists them");
  if (!best->flaw.empty())
    return failure("OpenCL device " + best->place + " cannot be used: " + best->flaw);
  if (gpus_only && !best->is_gpu())
    return failure(best->name + " is not a GPU, so only the device 'opencl' uses it");
  return *best;
}

std::string missing_features(const DeviceFacts& device, const OpenclInfo& needs) {
  constexpr cl_device_fp_config ieee = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
  std::string missing;
  const auto require = [&](bool needed, cl_device_fp_config has, cl_device_fp_config bits, const char* name) {
    if (needed && (has & bits) != bits)
      missing.append(missing.empty() ? "" : ", ").append(name);
  };
  require(needs.doubles, device.doubles, ieee, "double precision");
  require(needs.subnormals, device.floats, ieee, "subnormal floats");
  require(needs.exact_division, device.floats, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
          "correctly rounded division");
  require(needs.fused, device.floats, CL_FP_FMA, "fused multiply-add");
  return missing;
}

std::string target_for(const DeviceFacts& device) {
  const auto within = [](std::uint64_t has, std::uint32_t usual) {
    return static_cast<std::uint32_t>(std::clamp<std::uint64_t>(has, 1, usual));
  };
  const OpenclTarget usual;
  return name_of(OpenclTarget{std::bit_floor(within(device.group_items, usual.group_items)),
                              within(device.local_bytes / 1024, usual.local_kib)});
}

} // namespace perch::opencl
