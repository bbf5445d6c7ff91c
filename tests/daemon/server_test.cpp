// What any gRPC client sees of the server, which runs in this process so that callers can be chosen.
#include "daemon/rpc/listeners.h"
#include "daemon/rpc/server.h"
#include "proto/service.grpc.pb.h"
#include "proto/wire.h"
#include "tests/support/scratch.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/support/sync_stream.h>

namespace perch::test {
namespace {

using testing::HasSubstr;

std::string bytes_field(protozero::pbf_tag_type tag, const std::string& value) {
  std::string message;
  protozero::pbf_writer(message).add_bytes(tag, value);
  return message;
}

struct Served : testing::Test {
  std::shared_ptr<grpc::Channel> connect(const Caller& caller = {"member"}) {
    auto [ours, theirs] = must(socket_pair());
    for (const int end : {ours.get(), theirs.get()})
      fcntl(end, F_SETFL, O_NONBLOCK);
    server->adopt(std::move(theirs), caller);
    return grpc::CreateInsecureChannelFromFd("perchd", ours.release());
  }

  /// Debian has no headers for gRPC's own services, so their messages are written by hand.
  std::pair<grpc::Status, std::string> call(const char* method, const std::string& message) {
    const std::shared_ptr<grpc::Channel> channel = connect();
    grpc::ClientContext context;
    const std::unique_ptr<grpc::ClientReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>> stream(
        grpc::internal::ClientReaderWriterFactory<grpc::ByteBuffer, grpc::ByteBuffer>::Create(
            channel.get(), {method, grpc::internal::RpcMethod::BIDI_STREAMING}, &context));
    grpc::Slice bytes(message);
    stream->WriteLast(grpc::ByteBuffer(&bytes, 1), {});
    grpc::ByteBuffer answer;
    if (!stream->Read(&answer) || !answer.DumpToSingleSlice(&bytes).ok())
      bytes = grpc::Slice();
    return {stream->Finish(), std::string(bytes.begin(), bytes.end())};
  }

  std::string id_for(const std::string& given) {
    grpc::ClientContext context;
    if (!given.empty())
      context.AddMetadata("x-request-id", given);
    v1::CompileAnswer answer;
    EXPECT_TRUE(v1::Perch::NewStub(connect())->Compile(&context, {}, &answer).ok());
    const auto id = context.GetServerInitialMetadata().find("x-request-id");
    return id == context.GetServerInitialMetadata().end() ? ""
                                                          : std::string(id->second.begin(), id->second.end());
  }

  Scratch scratch;
  ScopedVariable folder{"STAND_IN_FOLDER", scratch.path()};
  Service service{scratch.path(), {.program = PERCH_STAND_IN_WORKER, .scratch = scratch.path()}, 1};
  std::unique_ptr<rpc::Listeners> listeners = must(rpc::Listeners::create({}));
  std::unique_ptr<rpc::Server> server = must(rpc::Server::start(service, *listeners));
};

TEST_F(Served, HealthSaysWhetherRequestsAreTaken) {
  const auto health = [&](const std::string& name) {
    return call("/grpc.health.v1.Health/Check", bytes_field(1, name)).second;
  };
  const std::string serving = "\x08\x01";
  const std::string not_serving = "\x08\x02";
  EXPECT_EQ(health(""), serving);
  EXPECT_EQ(health("perch.v1.Perch"), serving);
  service.drain();
  EXPECT_EQ(health(""), not_serving);
  EXPECT_EQ(health("perch.v1.Perch"), not_serving);
  EXPECT_EQ(call("/perch.v1.Perch/Compile", "").first.error_code(), grpc::UNAVAILABLE);
}

TEST_F(Served, ReflectionListsAndDescribesIt) {
  const char* const method = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";
  constexpr protozero::pbf_tag_type file_containing_symbol = 4;
  constexpr protozero::pbf_tag_type list_services = 7;
  EXPECT_THAT(call(method, bytes_field(list_services, "*")).second, HasSubstr("perch.v1.Perch"));
  EXPECT_THAT(call(method, bytes_field(file_containing_symbol, "perch.v1.Perch")).second,
              HasSubstr("CompileAnswer"));
}

TEST_F(Served, ARequestKeepsASaneIdAndOtherwiseGetsOne) {
  EXPECT_EQ(id_for("build-17/a.o"), "build-17/a.o");
  for (const std::string& given : {std::string(), std::string("two] words"), std::string(65, 'a')})
    EXPECT_THAT(id_for(given), testing::MatchesRegex("[0-9a-f]{16}"));
  EXPECT_NE(id_for(""), id_for(""));
}

TEST_F(Served, AMalformedOrUnknownCallIsRefused) {
  for (const std::string& message :
       {std::string("\x0a\x7f"), std::string("\x08\x01"), bytes_field(1, "\xff")})
    EXPECT_EQ(call("/perch.v1.Perch/Compile", message).first.error_code(), grpc::INVALID_ARGUMENT);
  EXPECT_EQ(call("/perch.v1.Perch/ChangeTunings", "\xff").first.error_code(), grpc::PERMISSION_DENIED);
  EXPECT_EQ(call("/perch.v1.Perch/Unheard", "").first.error_code(), grpc::UNIMPLEMENTED);
}

TEST_F(Served, OnlyAnAdministratorAdministers) {
  const auto administrator = v1::Perch::NewStub(connect({"root", true, true}));
  for (const char* method : {"Stop", "ClearCache", "ChangeTunings"}) {
    const grpc::Status status =
        call((std::string("/perch.v1.Perch/") + method).c_str(), bytes_field(3, "key")).first;
    EXPECT_EQ(status.error_code(), grpc::PERMISSION_DENIED) << method;
    EXPECT_THAT(status.error_message(), HasSubstr("member"));
  }
  EXPECT_TRUE(call("/perch.v1.Perch/ChangeTunings", "").first.ok());
  EXPECT_TRUE(call("/perch.v1.Perch/GetStatus", "").first.ok());
  EXPECT_FALSE(service.is_closed());

  grpc::ClientContext context;
  v1::StopAnswer answer;
  EXPECT_TRUE(administrator->Stop(&context, {}, &answer).ok());
  EXPECT_TRUE(service.is_closed());
}

TEST_F(Served, ACallPastItsDeadlineIsAbandonedButStillCompiled) {
  const auto stub = v1::Perch::NewStub(connect());
  v1::CompileCall gated;
  gated.mutable_request()->set_module("gated" + std::string(1 << 20, ' '));
  ASSERT_TRUE(eventually([&] {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::milliseconds(200));
    v1::CompileAnswer answer;
    EXPECT_EQ(stub->Compile(&context, gated, &answer).error_code(), grpc::DEADLINE_EXCEEDED);
    return service.status().compiling == 1;
  }));
  EXPECT_TRUE(eventually([&] { return service.status().waiting_calls == 0; }));
  scratch.add("gate");
  EXPECT_TRUE(eventually([&] { return service.status().compiled == 1; }));
}

} // namespace
} // namespace perch::test
