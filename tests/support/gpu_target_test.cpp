#include "support/files.h"
#include "support/gpu_target.h"

#include <gtest/gtest.h>

#include <filesystem>

namespace perch {
namespace {

class GpuTarget : public testing::Test {
protected:
  void SetUp() override {
    unsetenv("OCL_ICD_VENDORS");
    unsetenv("OCL_ICD_FILENAMES");
  }

  void add(const std::string& path, std::string_view text = {}) {
    std::filesystem::create_directories(parent_path(root.path() + path));
    ASSERT_TRUE(write_file(root.path() + path, text));
  }
  void add_card(const char* vendor) {
    add("/dev/dri/renderD128");
    add("/sys/class/drm/renderD128/device/vendor", vendor);
  }
  std::string target(const GpuWishes& wishes = {}) { return choose_gpu_target(wishes, root.path()); }

  TemporaryFolder root = TemporaryFolder::create().value();
};

TEST_F(GpuTarget, OpenclNeedsBothAGpuAndADriverForOne) {
  EXPECT_EQ(target(), "sm_70");
  add("/etc/OpenCL/vendors/pocl.icd");
  add_card("0x8086\n");
  EXPECT_EQ(target(), "sm_70");
  add("/etc/OpenCL/vendors/intel.icd");
  EXPECT_EQ(target(), "opencl");
  add_card("0x1002\n");
  EXPECT_EQ(target({.device = "auto"}), "opencl");
  add_card("0x1af4\n");
  EXPECT_EQ(target(), "sm_70");
}

TEST_F(GpuTarget, ACardThatAContainerWasNotGivenDoesNotCount) {
  add("/etc/OpenCL/vendors/amdocl64.icd");
  add("/sys/class/drm/renderD128/device/vendor", "0x1002\n");
  EXPECT_EQ(target(), "sm_70");
}

TEST_F(GpuTarget, CudaComesFirst) {
  add_card("0x8086\n");
  add("/etc/OpenCL/vendors/intel.icd");
  EXPECT_EQ(target({.names_cuda = true}), "sm_70");
  add("/dev/nvidiactl");
  EXPECT_EQ(target(), "sm_70");
  EXPECT_EQ(target({.names_opencl = true}), "sm_70");
  EXPECT_EQ(target({.device = "OpenCL", .names_cuda = true}), "opencl");
}

TEST_F(GpuTarget, ADeviceOverridesATargetForTheOtherApi) {
  EXPECT_EQ(target({.names_opencl = true}), "opencl");
  EXPECT_EQ(target({.gpu_arch = "sm_90", .names_opencl = true}), "sm_90");
  EXPECT_EQ(target({"opencl", "sm_90"}), "opencl");
  EXPECT_EQ(target({"opencl", "opencl-64-16"}), "opencl-64-16");
  EXPECT_EQ(target({"cuda", "opencl-64-16"}), "sm_70");
  EXPECT_EQ(target({"cuda", "sm_90"}), "sm_90");
}

} // namespace
} // namespace perch
