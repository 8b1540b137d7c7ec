#include "verify/witness/machine.hpp"

#include <fmt/format.h>

#include <cstring>

#include "verify/witness/warp.hpp"

namespace winnow::witness {
namespace {

/// A launch may have far more blocks than a small size needs. After this many in a row that touch no buffer, the rest
/// of that row of the grid is tried at growing distances, for as long as they stay idle.
constexpr int64_t kIdleBlocks = 4;
/// That is done only if running all of them would take more work than this.
constexpr int64_t kIdleWork = 300'000;
/// An address in shared memory has room for the numbers of twice as many regions.
constexpr size_t kMostBuffers = 1024;

Buffer bytes_named(std::string name, size_t size, std::string contents = {}, std::vector<Field> data = {}) {
  Buffer buffer{.name = std::move(name), .layout = {std::max<size_t>(size, 1), std::move(data)}, .count = size > 0};
  contents.resize(contents.empty() ? 0 : size);
  if (!contents.empty()) buffer.contents = Contents(std::move(contents));
  return buffer;
}

uint64_t address_of(const Image::Pointer& pointer) {
  return generic_address({pointer.buffer, static_cast<int64_t>(pointer.displacement)});
}

/// Zeros follow the image, if the code declares more bytes than it has.
Buffer buffer_of(std::string name, const Image& image, size_t declared_size, const Workload& workload) {
  std::string bytes = image.bytes;
  bytes.resize(std::max(bytes.size(), declared_size));
  const size_t size = bytes.size();
  for (const Image::Pointer& pointer : image.pointers) {
    const uint64_t address = workload.buffers[pointer.buffer].texture ? pointer.buffer + 1 : address_of(pointer);
    std::memcpy(&bytes.at(pointer.offset), &address, sizeof address);
  }
  return bytes_named(std::move(name), size, std::move(bytes), image.data);
}

class Machine {
 public:
  Machine(const Launch& launch, const Workload& workload, const RunOptions& options, Run& run)
      : changeable_(launch.changeable),
        workload_(workload),
        options_(options),
        run_(run),
        block_{*launch.code, launch.invocation, run} {
    block_.work_limit = options.work_limit;
    block_.looks_for_overflow = !options.whole_grid;
    block_.buffers = workload.buffers.size();
    run.coverage.resize(2 * launch.code->steps.size());
    run.arithmetic.algebra = options.algebra;
  }

  void run() {
    const Invocation& invocation = block_.invocation;
    if (invocation.cluster != Invocation().cluster) throw Stop{Stop::Kind::unknown, "a launch in clusters"};
    lay_out();
    const int64_t row = invocation.grid[0], blocks = row * invocation.grid[1] * invocation.grid[2];
    // The last block goes first: it is the likeliest to stray, and tells how long the others will take.
    const bool all_busy = run_block(blocks - 1);
    const int64_t last_work = run_.all_work();
    if (!options_.whole_grid) {
      for (const int64_t block : std::set<int64_t>{0, 1, blocks / 2})
        if (block < blocks - 1) run_block(block);
      return;
    }
    if (all_busy && last_work > options_.work_limit / blocks) throw Stop{Stop::Kind::too_long};
    for (int64_t first = 0; first < blocks; first += row) run_row(first, std::min(first + row, blocks - 1));
  }

 private:
  size_t add_region(Buffer buffer, Space space, bool writable, bool symbolic) {
    const bool has_integers = !holds_reals(buffer.layout);
    const size_t index = run_.memory.add(std::move(buffer), space, writable, symbolic && !options_.all_known);
    if (has_integers) block_.integer_sources |= source_bit(index);
    return index;
  }

  /// The region of the code's variable of that number. It is added, unless it is a buffer or dynamic shared memory that
  /// has one already.
  size_t region_for(size_t number) {
    const Variable& variable = block_.code.variables[number];
    const Invocation& invocation = block_.invocation;
    if (number < block_.code.parameters) {
      if (number >= invocation.parameters.size()) throw Stop{Stop::Kind::unknown, "a parameter that the launch lacks"};
      return add_region(buffer_of(parameter_name(number), invocation.parameters[number], variable.size, workload_),
                        Space::parameter, false, true);
    }
    if (variable.space == Space::shared && variable.size == 0) {
      if (!dynamic_)
        dynamic_ =
            add_region(bytes_named("dynamic shared memory", invocation.shared_bytes), Space::shared, true, false);
      return *dynamic_;
    }
    if (variable.space == Space::shared || variable.space == Space::local) {
      const std::string name = variable.name.substr(variable.name.rfind(':') + 1);
      return add_region(bytes_named(variable.space == Space::shared ? "shared " + name : "the stack", variable.size),
                        variable.space, true, false);
    }
    const auto output = std::ranges::find(workload_.buffers, variable.name, &Buffer::variable);
    if (output != workload_.buffers.end()) {
      const size_t index = output - workload_.buffers.begin();
      Buffer& buffer = run_.memory.regions()[index].buffer;
      if (buffer.as_declared) buffer.contents = bytes_named("", buffer.bytes(), variable.initial).contents;
      return index;
    }
    const auto given = std::ranges::find(invocation.variables, variable.name, &Image::variable);
    if (given != invocation.variables.end())
      return add_region(buffer_of(variable.name, *given, variable.size, workload_), variable.space, false, true);
    return add_region(bytes_named(variable.name, variable.size, variable.initial, {{0, ScalarType::u8, variable.size}}),
                      variable.space, false, changeable_.contains(variable.name));
  }

  /// Gives each buffer and each variable a region, and fills the registers that hold literals and addresses.
  void lay_out() {
    if (workload_.buffers.size() > kMostBuffers)
      throw Stop{Stop::Kind::unknown, fmt::format("over {} buffers", kMostBuffers)};
    for (const Buffer& buffer : workload_.buffers)
      add_region(
          relocated(buffer, workload_.buffers, address_of), Space::global, true,
          buffer.compared != Compared::as_total && (buffer.variable.empty() || changeable_.contains(buffer.variable)));
    std::vector<uint64_t> addresses;
    for (size_t number = 0; number < block_.code.variables.size(); ++number) {
      const Place place = {region_for(number)};
      addresses.push_back(block_.code.variables[number].space == Space::shared ? shared_address(place)
                                                                               : generic_address(place));
    }
    block_.constants.resize(block_.code.constants);
    for (const Register& one : block_.code.registers)
      if (one.is_constant())
        block_.constants[one.slot].bits.fill(one.kind == Register::Kind::literal ? one.value : addresses[one.value]);
  }

  /// Runs the blocks from `first` up to `end`, but for most of a long idle tail. See `kIdleBlocks`.
  void run_row(int64_t first, int64_t end) {
    for (int64_t block = first, idle = 0; block < end;) {
      const int64_t before = run_.all_work();
      idle = run_block(block++) ? 0 : idle + 1;
      if (idle < kIdleBlocks || (run_.all_work() - before) * (end - block) < kIdleWork) continue;
      std::optional<int64_t> busy;
      for (int64_t step = 1, tried = block - 1; !busy && tried < end - 1; step *= 2) {
        tried = std::min(tried + step, end - 1);
        if (run_block(tried)) busy = tried;
      }
      if (!busy) return;
      // An idle block changes nothing, so running it again does no harm.
      for (; block < end; ++block)
        if (block != *busy) run_block(block);
    }
  }

  /// Returns whether it has touched a buffer.
  bool run_block(int64_t number) {
    const auto& [grid, size] = std::tie(block_.invocation.grid, block_.invocation.block);
    block_.index = {number % grid[0], number / grid[0] % grid[1], number / grid[0] / grid[1]};
    block_.busy = false;
    Moment& moment = block_.moment;
    moment.block_began = moment.barrier = ++moment.now;
    // A warp that ends before the first barrier leaves its registers to the next.
    size_t waiting = 0;
    for (int warp = 0; int64_t{warp} * kLanes < size[0] * size[1] * size[2]; ++warp) {
      if (waiting == warps_.size()) warps_.emplace_back(block_);
      warps_[waiting].start(warp);
      waiting += warps_[waiting].run() ? 1 : 0;
    }
    for (bool more = waiting > 0; more;) {
      int voters = 0, in_favour = 0;
      for (size_t warp = 0; warp < waiting; ++warp) {
        const auto [lanes, yes] = warps_[warp].barrier_votes();
        voters += lanes;
        in_favour += yes;
      }
      moment.barrier = ++moment.now;
      more = false;
      for (size_t warp = 0; warp < waiting; ++warp) {
        warps_[warp].pass_barrier(voters, in_favour);
        more = warps_[warp].run() || more;
      }
    }
    return block_.busy;
  }

  const Names& changeable_;
  const Workload& workload_;
  const RunOptions& options_;
  Run& run_;
  Block block_;
  std::deque<Warp> warps_;
  std::optional<size_t> dynamic_;  ///< The region of dynamic shared memory, which all its declarations share.
};

}  // namespace

std::string parameter_name(size_t index) { return fmt::format("parameter {}", index + 1); }

std::unique_ptr<Run> run_launch(const Launch& launch, const Workload& workload, const RunOptions& options, Hints& hints,
                                uint64_t salt) {
  while (true) {
    auto run = std::make_unique<Run>(hints, salt, options.marker);
    try {
      Machine(launch, workload, options, *run).run();
    } catch (const Stop& stop) {
      if (stop.kind == Stop::Kind::again) continue;
      run->stop = stop;
      // Random bits take branches that no real data would, and a loop may then run off its buffer.
      if (stop.kind == Stop::Kind::fault && run->memory.make_known(run->branched_on)) continue;
    }
    return run;
  }
}

}  // namespace winnow::witness
