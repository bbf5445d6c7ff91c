// Work that may run at once: streams beside each other, graphs and their capture.
#include "tests/sim/tests/gpu.h"

#include <thread>

namespace perch::sim {
namespace {

using Words = std::vector<uint32_t>;

enum Mode : uint8_t { global_mode, thread_local_mode, relaxed_mode };

class Order : public Gpu {
protected:
  void SetUp() override {
    Gpu::SetUp();
    first = stream();
    second = stream();
    data = upload(Words(4));
    add_one = increment();
  }

  Handle new_graph() {
    Handle graph = 0;
    EXPECT_OK(cuGraphCreate(&graph, 0));
    return graph;
  }

  /// Valid until the next call, which also shows that arguments are copied.
  const KernelNodeParameters* on(Address word) {
    argument = word;
    parameters = {add_one, {1, 1, 1}, {1, 1, 1}, 0, &arguments, nullptr};
    return &parameters;
  }

  Handle add_node(Handle graph, Address word, const std::vector<Handle>& after = {}) {
    Handle node = 0;
    EXPECT_OK(cuGraphAddKernelNode_v2(&node, graph, after.data(), after.size(), on(word)));
    return node;
  }

  Handle instantiate(Handle graph) {
    Handle executable = 0;
    EXPECT_OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
  }

  void wait_for(Handle waiter, Handle awaited) {
    const Handle mark = event();
    EXPECT_OK(cuEventRecord(mark, awaited));
    EXPECT_OK(cuStreamWaitEvent(waiter, mark, 0));
  }

  Words result() {
    EXPECT_OK(cuCtxSynchronize());
    return download(data, 4);
  }

  Handle first = 0;
  Handle second = 0;
  Handle add_one = 0;
  Address data = 0;

private:
  Address argument = 0;
  void* arguments = &argument;
  KernelNodeParameters parameters{};
};

TEST_F(Order, UnorderedStreamsMayNotShareAWrittenByte) {
  EXPECT_OK(launch(add_one, {}, {data}, first));
  EXPECT_OK(cuMemsetD8Async(data + 4, 1, 1, second));
  EXPECT_EQ(result(), (Words{1, 1, 0, 0}));

  EXPECT_OK(launch(add_one, {}, {data}, first));
  EXPECT_OK(cuMemsetD8Async(data + 3, 1, 1, second));
  EXPECT_OK(cuStreamSynchronize(first));
  expect_violation(Status::launch_failed, "kernel k and a fill of 1 bytes touch offset 3", cuCtxSynchronize);
}

TEST_F(Order, WaitsAreTransitiveAndCoverOnlyEarlierWork) {
  const Handle third = stream();
  EXPECT_OK(launch(add_one, {}, {data}, first));
  wait_for(second, first);
  wait_for(third, second);
  EXPECT_OK(launch(add_one, {}, {data}, third));
  EXPECT_EQ(result()[0], 2U);

  wait_for(second, first);
  EXPECT_OK(launch(add_one, {}, {data}, first));
  EXPECT_OK(cuMemcpyDtoHAsync_v2(pinned_word(0), data, 4, second));
  expect_violation(Status::launch_failed, "race between streams", cuCtxSynchronize);
}

TEST_F(Order, CountsPinnedCopiesThatCouldRunBesideAKernel) {
  EXPECT_OK(cuMemcpyHtoDAsync_v2(data, pinned_word(5), 4, first));
  wait_for(second, first);
  EXPECT_OK(launch(add_one, {}, {data}, second));
  const uint32_t pageable = 8;
  EXPECT_OK(cuMemcpyHtoDAsync_v2(data + 8, &pageable, 4, first));
  EXPECT_OK(cuMemcpyHtoDAsync_v2(data + 4, pinned_word(7), 4, first));
  EXPECT_OK(launch(add_one, {}, {data}, second));
  EXPECT_EQ(result(), (Words{7, 7, 8, 0}));
  EXPECT_EQ(total("overlapped_copies"), 1);
  EXPECT_EQ(total("overlapped_copy_bytes"), 4);
}

TEST_F(Order, AGraphKeepsItsArgumentsAndOutlivesItsSource) {
  const Handle graph = new_graph();
  const Handle root = add_node(graph, data);
  const Handle left = add_node(graph, data, {root});
  const Handle right = add_node(graph, data + 4, {root});
  add_node(graph, data + 4, {left, right});
  const Handle executable = instantiate(graph);
  EXPECT_OK(cuGraphDestroy(graph));
  EXPECT_OK(cuGraphLaunch(executable, first));
  EXPECT_OK(cuGraphLaunch(executable, second));
  EXPECT_OK(cuGraphExecDestroy(executable));
  EXPECT_EQ(result(), (Words{4, 4, 0, 0}));
  EXPECT_EQ(total("graph_launches"), 2);
  EXPECT_EQ(total("launches"), 8);
  EXPECT_EQ(perch_sim_total("live_graphs"), 0);
}

TEST_F(Order, NodesThatNoEdgeOrdersRace) {
  const Handle graph = new_graph();
  const Handle root = add_node(graph, data + 4);
  add_node(graph, data, {root});
  add_node(graph, data, {root});
  EXPECT_OK(cuGraphLaunch(instantiate(graph), first));
  expect_violation(Status::launch_failed, "nothing orders them", cuCtxSynchronize);
}

TEST_F(Order, UpdatesAffectOnlyLaterLaunches) {
  const Handle graph = new_graph();
  const Handle node = add_node(graph, data);
  const Handle executable = instantiate(graph);
  EXPECT_OK(cuGraphLaunch(executable, first));
  EXPECT_OK(cuGraphExecKernelNodeSetParams_v2(executable, node, on(data + 4)));
  EXPECT_OK(cuGraphLaunch(executable, first));
  const Handle other = new_graph();
  add_node(other, data + 8);
  GraphUpdateResult update;
  EXPECT_OK(cuGraphExecUpdate_v2(executable, other, &update));
  add_node(other, data + 12);
  EXPECT_EQ(cuGraphExecUpdate_v2(executable, other, &update), Status::graph_exec_update_failure);
  EXPECT_EQ(update.result, 2);
  EXPECT_OK(cuGraphLaunch(executable, first));
  EXPECT_EQ(result(), (Words{1, 1, 1, 0}));

  EXPECT_OK(cuGraphDestroy(graph));
  expect_violation(Status::invalid_value, "not a kernel node of a live graph",
                   [&] { return cuGraphExecKernelNodeSetParams_v2(executable, node, on(data)); });
}

TEST_F(Order, AGraphCannotRunAnUnloadedKernel) {
  const Handle module = load(kernel(""));
  add_one = function(module);
  const Handle graph = new_graph();
  add_node(graph, data);
  const Handle executable = instantiate(graph);
  EXPECT_OK(cuModuleUnload(module));
  expect_violation(Status::invalid_handle, "not a live function",
                   [&] { return cuGraphLaunch(executable, first); });
}

TEST_F(Order, CaptureRecordsWorkAcrossStreamsAndRunsNone) {
  uint32_t* input = pinned_word(0);
  Handle graph = 0;
  EXPECT_OK(cuStreamBeginCapture_v2(first, thread_local_mode));
  EXPECT_OK(cuMemcpyHtoDAsync_v2(data, input, 4, first));
  wait_for(second, first);
  EXPECT_OK(launch(add_one, {}, {data}, second));
  EXPECT_OK(launch(add_one, {}, {data + 4}, first));
  wait_for(first, second);
  EXPECT_OK(cuStreamEndCapture(first, &graph));
  EXPECT_EQ(result(), Words(4));
  *input = 6;
  EXPECT_OK(cuGraphLaunch(instantiate(graph), first));
  EXPECT_EQ(result(), (Words{7, 1, 0, 0}));

  EXPECT_OK(cuStreamBeginCapture_v2(first, relaxed_mode));
  wait_for(second, first);
  EXPECT_OK(launch(add_one, {}, {data}, second));
  expect_violation(Status::stream_capture_unjoined, "was not waited for",
                   [&] { return cuStreamEndCapture(first, &graph); });
}

TEST_F(Order, CaptureModesForbidUnsafeCalls) {
  const auto allocate_here = [] {
    Address address = 0;
    return cuMemAlloc_v2(&address, 4);
  };
  const auto allocate_elsewhere = [&] {
    Status status{};
    std::thread([&] {
      EXPECT_OK(cuCtxPushCurrent_v2(context));
      status = allocate_here();
    }).join();
    return status;
  };
  const auto expect_spoilt = [&](const std::function<Status()>& action) {
    expect_violation(Status::stream_capture_unsupported, "captur", action);
    EXPECT_EQ(launch(add_one, {}, {data}, first), Status::stream_capture_invalidated);
    Handle graph = 1;
    EXPECT_EQ(cuStreamEndCapture(first, &graph), Status::stream_capture_invalidated);
    EXPECT_EQ(graph, 0U);
  };
  EXPECT_OK(cuStreamBeginCapture_v2(first, global_mode));
  expect_spoilt(allocate_elsewhere);
  EXPECT_OK(cuStreamBeginCapture_v2(first, thread_local_mode));
  EXPECT_OK(allocate_elsewhere());
  expect_spoilt(allocate_here);
  EXPECT_OK(cuStreamBeginCapture_v2(first, relaxed_mode));
  EXPECT_OK(allocate_here());
  expect_spoilt([&] { return cuStreamSynchronize(first); });
}

} // namespace
} // namespace perch::sim
