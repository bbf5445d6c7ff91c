#include "proto/frame.h"
#include "proto/part.h"
#include "proto/request.h"
#include "support/descriptor.h"
#include "support/hash.h"
#include "tests/proto/sample.h"
#include "tests/support/scratch.h"

#include <gmock/gmock.h>

#include <random>

namespace perch::test {
namespace {

using testing::HasSubstr;

constexpr std::size_t header_size = 44;

/// Puts a right header on any message, so that the parser behind the checksum is reached.
std::string sealed(const std::string& message) {
  const Digest checksum = hash(message);
  return std::string("PERCHART\1\0\0\0", 12).append(checksum.begin(), checksum.end()) + message;
}

TEST(Artifact, SurvivesEncoding) {
  EXPECT_EQ(must(decode_artifact(encode(sample_artifact()))), sample_artifact());
  EXPECT_EQ(must(decode_artifact(encode(Artifact()))), Artifact());
}

TEST(Artifact, EveryTruncationAndFlipIsRefused) {
  const std::string bytes = encode(sample_artifact());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string flipped = bytes;
    flipped[i] ^= 1;
    EXPECT_FALSE(decode_artifact(flipped)) << i;
    EXPECT_FALSE(decode_artifact(bytes.substr(0, i))) << i;
  }
}

TEST(Artifact, ANewerFormatIsNamed) {
  std::string bytes = encode(Artifact());
  bytes[8] = 2;
  EXPECT_THAT(error_of(decode_artifact(bytes)), HasSubstr("has format 2"));
}

TEST(Artifact, AnUnknownFieldIsSkipped) {
  const std::string message = encode(sample_artifact()).substr(header_size);
  EXPECT_EQ(must(decode_artifact(sealed("\xf8\x07\x01" + message))), sample_artifact());
}

TEST(Artifact, AFieldOfTheWrongTypeIsRefused) {
  EXPECT_THAT(error_of(decode_artifact(sealed("\x08\x01x"))), HasSubstr("malformed"));
}

TEST(Artifact, ImpossibleNumbersAreRefused) {
  using Spoil = void (*)(RegionInfo&);
  for (const Spoil spoil : std::initializer_list<Spoil>{
           [](RegionInfo& r) { r.arrays[0].rank = 0; }, [](RegionInfo& r) { r.arrays[0].element_size = 0; },
           [](RegionInfo& r) { r.arrays[0].alignment = 3; },
           [](RegionInfo& r) { r.arrays[0].float_fields[0].period = 0; },
           [](RegionInfo& r) { r.kernels[0].dimensions = 4; },
           [](RegionInfo& r) { r.kernels[0].block[1] = 0; }}) {
    Artifact artifact = sample_artifact();
    spoil(artifact.regions[0]);
    EXPECT_THAT(error_of(decode_artifact(encode(artifact))), HasSubstr("impossible"));
  }
}

TEST(Artifact, AMutatedMessageIsRefusedOrMakesSense) {
  const std::string message = encode(sample_artifact()).substr(header_size);
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string mutated = message;
    for (int change = 0; change < 3; ++change)
      mutated[random() % mutated.size()] = static_cast<char>(random());
    if (const Result<Artifact> artifact = decode_artifact(sealed(mutated))) {
      ++accepted;
      ASSERT_EQ(must(decode_artifact(encode(*artifact))), *artifact);
    }
  }
  EXPECT_GT(accepted, 500);
  EXPECT_LT(accepted, 4500);
}

TEST(Reply, AnUnknownStatusIsRefused) {
  EXPECT_FALSE(decode_reply("\x08\x09"));
}

TEST(Frame, CrossesASocketInPieces) {
  const auto ends = must(socket_pair());
  const std::string large(1 << 20, 'x');
  const std::jthread writer([&] {
    must(write_frame(ends.first.get(), large));
    must(write_all(ends.first.get(), to_frame("")));
  });
  EXPECT_TRUE(must(read_frame(ends.second.get())) == large);
  EXPECT_EQ(must(read_frame(ends.second.get())), "");
}

TEST(Part, OnlyWholeMessagesAreTakenFromAWorkersOutput) {
  const std::string reply = to_frame(encode(CompileReply{.artifact = "done"}));
  const std::string whole =
      to_frame(encode(PartMessage{"region", "k", ""})) + to_frame(encode(PartMessage{"object", "l", "code"}));
  std::string output;
  std::string taken;
  for (const char byte : whole + reply) {
    output += byte;
    if (const std::optional<PartMessage> message = take_part_message(output))
      taken += message->kind + " " + message->key + " " + message->bytes + ";";
  }
  EXPECT_EQ(taken, "region k ;object l code;");
  EXPECT_EQ(output, reply);
}

TEST(Frame, AShortOrAbsurdOneIsAnError) {
  for (const std::string& bytes : {std::string(), to_frame("whole").substr(0, 10), std::string(8, '\xff')}) {
    auto [writer, reader] = must(socket_pair());
    must(write_all(writer.get(), bytes));
    writer.reset();
    EXPECT_FALSE(read_frame(reader.get()));
    EXPECT_FALSE(from_frame(bytes));
  }
}

TEST(Frame, WritingToAClosedSocketRaisesNoSignal) {
  auto [writer, reader] = must(socket_pair());
  reader.reset();
  EXPECT_EQ(error_of(write_frame(writer.get(), "x")), "Broken pipe");
}

} // namespace
} // namespace perch::test
