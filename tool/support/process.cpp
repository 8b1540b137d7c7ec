#include "support/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "core/diagnostic.hpp"
#include "support/clock.hpp"

namespace winnow {
namespace {

constexpr uint64_t kLargestMessage = uint64_t{1} << 36;

struct Streams {
  int input = -1, output = -1, error = -1;
};

int spawn(const CommandLine& command, Streams streams, bool own_group, const fs::path& folder = {}) {
  std::vector<char*> argv;
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (streams.input >= 0) posix_spawn_file_actions_adddup2(&actions, streams.input, STDIN_FILENO);
  if (streams.output >= 0) posix_spawn_file_actions_adddup2(&actions, streams.output, STDOUT_FILENO);
  if (streams.error >= 0) posix_spawn_file_actions_adddup2(&actions, streams.error, STDERR_FILENO);
  if (!folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (own_group) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t pid = -1;
  const int failure = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) fail_environment(fmt::format("cannot run {}: {}", command[0], std::strerror(failure)));
  return pid;
}

/// Starts a child on one end of a socket pair and returns its process and the other end.
std::pair<int, int> spawn_connected(const CommandLine& command, bool with_errors, const fs::path& folder) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail_environment(fmt::format("cannot connect to {}: {}", command[0], std::strerror(errno)));
  try {
    const int pid = spawn(command, {ends[1], ends[1], with_errors ? ends[1] : -1}, true, folder);
    close(ends[1]);
    return {pid, ends[0]};
  } catch (const Error&) {
    close(ends[0]);
    close(ends[1]);
    throw;
  }
}

int wait_for(int pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

class Deadline {
 public:
  explicit Deadline(double seconds) : seconds_(seconds) {}
  bool passed() const { return clock_.seconds() >= seconds_; }
  bool await(int descriptor, short event) const {
    pollfd request{descriptor, event, 0};
    while (!passed())
      if (poll(&request, 1, static_cast<int>(std::min(seconds_ - clock_.seconds(), 60.0) * 1000) + 1) > 0) return true;
    return false;
  }

 private:
  double seconds_;
  Stopwatch clock_;
};

bool read_exactly(int descriptor, char* data, size_t size, const Deadline& deadline) {
  while (size > 0) {
    if (!deadline.await(descriptor, POLLIN)) return false;
    const ssize_t got = read(descriptor, data, size);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    data += got;
    size -= got;
  }
  return true;
}

bool write_exactly(int descriptor, std::string_view data, const Deadline& deadline) {
  while (!data.empty()) {
    if (!deadline.await(descriptor, POLLOUT)) return false;
    ssize_t put = send(descriptor, data.data(), data.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (put < 0 && errno == ENOTSOCK) put = write(descriptor, data.data(), data.size());
    if (put < 0 && errno != EINTR && errno != EAGAIN) return false;
    if (put > 0) data.remove_prefix(put);
  }
  return true;
}

std::optional<std::string> read_message(int descriptor, const Deadline& deadline) {
  uint64_t size = 0;
  if (!read_exactly(descriptor, reinterpret_cast<char*>(&size), sizeof size, deadline) || size > kLargestMessage)
    return std::nullopt;
  std::string message(size, '\0');
  if (!read_exactly(descriptor, message.data(), size, deadline)) return std::nullopt;
  return message;
}

bool write_message(int descriptor, std::string_view message, const Deadline& deadline) {
  const uint64_t size = message.size();
  return write_exactly(descriptor, {reinterpret_cast<const char*>(&size), sizeof size}, deadline) &&
         write_exactly(descriptor, message, deadline);
}

}  // namespace

Finished run_captured(const CommandLine& command, double deadline_seconds, const fs::path& folder) {
  const auto [pid, socket] = spawn_connected(command, true, folder);
  shutdown(socket, SHUT_WR);
  const Deadline deadline(deadline_seconds);
  Finished finished;
  std::array<char, 1 << 14> chunk{};
  while (true) {
    finished.timed_out = !deadline.await(socket, POLLIN);
    const ssize_t got = finished.timed_out ? 0 : read(socket, chunk.data(), chunk.size());
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) break;
    finished.output.append(chunk.data(), got);
  }
  close(socket);
  if (finished.timed_out) kill(-pid, SIGKILL);
  finished.status = wait_for(pid);
  return finished;
}

int run_attached(const CommandLine& command) { return wait_for(spawn(command, {}, false)); }

Server::Server(const CommandLine& command) { std::tie(pid_, socket_) = spawn_connected(command, false, {}); }

Server::~Server() {
  close(socket_);
  kill(-pid_, SIGKILL);
  wait_for(pid_);
}

Server::Reply Server::ask(std::string_view message, double deadline_seconds) {
  const Deadline deadline(deadline_seconds);
  if (write_message(socket_, message, deadline))
    if (std::optional<std::string> reply = read_message(socket_, deadline))
      return {Reply::Outcome::answered, std::move(*reply)};
  return {deadline.passed() ? Reply::Outcome::timed_out : Reply::Outcome::died, {}};
}

void serve(const std::function<std::string(const std::string&)>& answer) {
  const int replies = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  // If Winnow is killed while a request never ends, the closed connection is the only sign of it.
  std::thread([replies] {
    pollfd hang_up{replies, 0, 0};
    while (poll(&hang_up, 1, -1) <= 0) {
    }
    std::_Exit(0);
  }).detach();
  const Deadline never(kNoDeadline);
  while (const std::optional<std::string> request = read_message(STDIN_FILENO, never))
    if (!write_message(replies, answer(*request), never)) return;
}

std::string sibling_program(const std::string& name) {
  const fs::path path = this_program().parent_path() / name;
  if (!fs::exists(path))
    fail_environment(fmt::format("{} is missing", path.string()), "build or install all of Winnow's programs");
  return path.string();
}

}  // namespace winnow
