// The dispatcher's corrections, with times that the tests supply.
#include "client/route/experience.h"

#include <gtest/gtest.h>

namespace perch {
namespace {

struct Trace {
  ByRoute<int> runs{};
  double seconds = 0;
};

struct Caller {
  Times predicted;
  Times truth;
  double operations = 1e9;
  bool gpu_is_ready = true;
  Experience experience;

  Route call(double slowdown = 1) {
    const Route route = experience.choose(operations, predicted, gpu_is_ready);
    experience.learn(operations, route, predicted[route], truth[route] * slowdown);
    return route;
  }

  Trace repeat(int calls) {
    Trace trace;
    while (calls-- > 0) {
      const Route route = call();
      ++trace.runs[route];
      trace.seconds += truth[route];
    }
    return trace;
  }
};

// Times go original, serial, threaded, GPU.

TEST(Experience, LeavesAGpuThatTurnsOutSlowAfterOneCall) {
  Caller caller{.predicted = {{0.3, 0.2, 0.1, 0.01}}, .truth = {{0.3, 0.2, 0.1, 50}}};
  EXPECT_EQ(caller.call(), Route::gpu);
  EXPECT_EQ(caller.call(), Route::threaded);
  EXPECT_EQ(caller.repeat(100'000).runs[Route::gpu], 0);
}

TEST(Experience, FindsTheQuickestRouteWhateverTheModelSays) {
  for (const Route quick : all_routes)
    for (const double scale : {1e-5, 1e-2, 10.0}) {
      Caller caller{.predicted = {{3 * scale, 2 * scale, scale, 4 * scale}},
                    .truth = {{5 * scale, 5 * scale, 5 * scale, 5 * scale}}};
      caller.truth[quick] = 4 * scale;
      caller.repeat(200);
      EXPECT_GE(caller.repeat(1000).runs[quick], 950) << static_cast<int>(quick) << " " << scale;
    }
}

TEST(Experience, TrialsTakeABoundedShareOfTheTime) {
  Caller caller{.predicted = {{0.03, 0.02, 0.01, 0.05}}, .truth = {{0.3, 0.02, 0.01, 0.05}}};
  EXPECT_EQ(caller.repeat(10).runs[Route::threaded], 10);
  EXPECT_LT(caller.repeat(1000).seconds, 1000 * 0.01 * 1.1);
  EXPECT_LT(caller.repeat(100'000).seconds, 100'000 * 0.01 * 1.005);
}

TEST(Experience, NeverStallsOnAnOriginalThatHasNoHope) {
  Caller caller{.predicted = {{10, 7, 3.5, closed}}, .truth = {{60, 0.5, 0.25, closed}}};
  EXPECT_EQ(caller.repeat(10'000).runs[Route::original], 0);
}

TEST(Experience, ARouteIsNotFavouredForBeingUnknown) {
  Caller caller{.predicted = {{0.03, 0.02, 0.01, closed}}, .truth = {{3, 2, 1, closed}}};
  EXPECT_EQ(caller.repeat(10).runs[Route::threaded], 10);
}

TEST(Experience, IgnoresOneSlowCallButNotALastingChange) {
  Caller caller{.predicted = {{0.03, 0.02, 0.01, closed}}, .truth = {{0.03, 0.02, 0.01, closed}}};
  caller.repeat(100);
  EXPECT_EQ(caller.call(100), Route::threaded);
  EXPECT_GE(caller.repeat(10).runs[Route::threaded], 8);
  caller.truth[Route::threaded] = 0.1;
  EXPECT_LE(caller.repeat(20).runs[Route::threaded], 2);
  caller.truth[Route::threaded] = 0.01;
  caller.repeat(1000);
  EXPECT_GE(caller.repeat(100).runs[Route::threaded], 95);
}

TEST(Experience, CarriesOverToOtherSizesUntilTheyHaveTheirOwn) {
  Caller caller{.predicted = {{0.3, closed, closed, 0.01}}, .truth = {{0.3, closed, closed, 1}}};
  caller.repeat(2);
  caller.operations *= 16;
  caller.truth[Route::gpu] = 0.01;
  EXPECT_EQ(caller.call(), Route::original);
  caller.repeat(100);
  EXPECT_EQ(caller.call(), Route::gpu);
  caller.operations /= 16;
  EXPECT_EQ(caller.call(), Route::original);
}

TEST(Experience, StartsTheDriverOnlyForACallThatIsWorthIt) {
  Caller caller{.predicted = {{0.01, closed, closed, 0.02}},
                .truth = {{0.01, closed, closed, 0.02}},
                .gpu_is_ready = false};
  caller.call(100);
  EXPECT_EQ(caller.repeat(10'000).runs[Route::gpu], 0);
  caller.truth[Route::original] = 0.1;
  EXPECT_GE(caller.repeat(10).runs[Route::gpu], 8);
}

TEST(Experience, NeverPicksAClosedRoute) {
  Caller caller{.predicted = {{3e-5, 2e-5, 1e-5, 4e-5}}, .truth = {{3e-5, 2e-5, 1e-5, 4e-5}}};
  const Times open = caller.predicted;
  for (int call = 0; call < 2000; ++call) {
    const Route shut = all_routes[call % 7 % all_routes.size()];
    caller.predicted = open;
    caller.predicted[shut] = closed;
    ASSERT_NE(caller.call(), shut);
  }
}

} // namespace
} // namespace perch
