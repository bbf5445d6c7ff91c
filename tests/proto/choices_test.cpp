#include "proto/choice_flags.h"
#include "proto/choice_text.h"
#include "tests/support/scratch.h"

#include <gmock/gmock.h>

namespace perch::test {
namespace {

using testing::HasSubstr;

TEST(Choices, EveryKeyHasItsOwnField) {
  const std::string text =
      "block=16x8x2 tile=64x32x4 grid=5x6x7 depth=9 unroll=3 shared=off fuse=on narrow=off "
      "cpu.tile=256x33x11 cpu.unroll=12 threads=13 schedule=guided chunk=14 device=original";
  const Choices choices{Preference::original,
                        {{16, 8, 2}, {64, 32, 4}, {5, 6, 7}, 9, 3, Switch::off, Switch::on, Switch::off},
                        {{256, 33, 11}, 12, 13, Dealing::guided, 14}};
  EXPECT_EQ(must(parse_choices(text)), choices);
  EXPECT_EQ(to_text(choices), text);
}

TEST(Choices, HaveOneSpelling) {
  for (const auto& [given, usual] : std::initializer_list<std::pair<std::string, std::string>>{
           {" \r\n;; ", ""},
           {"unroll=2\tblock=32,8\r\n", "block=32x8 unroll=2"},
           {"tile=8X8x8 tile=004", "tile=4"},
           {"block=autox4 depth=8 depth=auto", "block=autox4"},
           {"@f:2 depth=1 @f depth=2;depth=3 @f:2 unroll=4", "depth=3 @f depth=2 @f:2 depth=1 unroll=4"},
           {"@physics::step schedule=static @g", "@physics::step schedule=static @g"}}) {
    EXPECT_EQ(must(join_choices("", given)), usual);
    EXPECT_EQ(must(join_choices("", usual)), usual);
  }
}

TEST(Choices, AnAimEndsInANumberOrNot) {
  const auto sets = must(parse_aimed_choices("@src/a.c:14 depth=1 @physics::step depth=2"));
  ASSERT_EQ(sets.size(), 2);
  EXPECT_EQ(sets[0].aim, (Aim{"physics::step", 0}));
  EXPECT_EQ(sets[1].aim, (Aim{"src/a.c", 14}));
}

TEST(Choices, SetFieldsWinAMerge) {
  EXPECT_EQ(to_text(merge(must(parse_choices("block=8x8 depth=4 shared=on device=gpu")),
                          must(parse_choices("block=64 shared=off threads=2")))),
            "block=64 depth=4 shared=off threads=2 device=gpu");
}

TEST(Choices, ALaterTextDoesNotInheritAnAim) {
  EXPECT_EQ(must(join_choices("depth=2 @f unroll=2", "depth=4")), "depth=4 @f unroll=2");
}

TEST(Choices, TheLimitsThemselvesPass) {
  for (const char* text :
       {"block=1024", "block=1x1024", "block=4x4x64", "grid=2147483647x65535x65535", "threads=1024"})
    EXPECT_EQ(to_text(must(parse_choices(text))), text);
}

TEST(Choices, ARefusalNamesTheCause) {
  for (const auto& [text, cause] : std::initializer_list<std::pair<std::string, std::string>>{
           {"blocks=4", "unknown choice 'blocks'; the keys are block, tile,"},
           {"=4", "unknown choice ''"},
           {"a\x1b=4", "'a\\"},
           {"tile", "'tile': expected one to three whole numbers"},
           {"tile=4x", "'tile=4x': expected"},
           {"tile=1x1x1x1", "'tile=1x1x1x1': expected"},
           {"tile=-4", "'tile=-4': expected"},
           {"depth=1.5", "'depth=1.5': expected a whole number"},
           {"tile=4x0", "'tile=4x0': a size cannot be zero"},
           {"threads=0", "'threads=0': a size cannot be zero"},
           {"threads=1025", "'threads=1025': the limit is 1024"},
           {"depth=4294967297", "'depth=4294967297': the limit is"},
           {"block=1025", "the limit along x is 1024"},
           {"block=1x1x65", "the limit along z is 64"},
           {"block=32x33", "'block=32x33': that is 1056 threads"},
           {"grid=2147483648", "the limit along x is 2147483647"},
           {"grid=1x65536", "the limit along y is 65535"},
           {"block=8x8 tile=16x12", "'tile=16x12' is not a multiple of 'block=8x8' along y"},
           {"shared=maybe", "'shared=maybe': expected one of auto, on, off"},
           {"@ depth=1", "'@': expected @FUNCTION"},
           {"@f:0 depth=1", "'@f:0': expected @FUNCTION"},
           {"@f depth=1", "'@f': these choices cannot be aimed"},
           {std::string(70'000, ' '), "longer than 64 KiB"}}) {
    const Result<Choices> parsed = parse_choices(text);
    ASSERT_FALSE(parsed) << text;
    EXPECT_THAT(parsed.error(), HasSubstr(cause));
  }
}

} // namespace
} // namespace perch::test
