// The warps of a block start together and meet at each barrier, so they go through some phases in step: all wait for
// their first loads, then all compute. What one phase needs cannot overlap with what another does.
#include <algorithm>

#include "models/ptx/passes.hpp"

namespace winnow::model {

void find_phases(MachineCode& machine) {
  using Kind = MachineInstruction::Kind;
  std::vector<MachineInstruction>& code = machine.instructions;
  const auto last_barrier = [&](const MachineLoop& loop) {
    int at = loop.end - 1;
    while (at >= loop.begin && code[at].kind != Kind::barrier) --at;
    return at >= loop.begin ? at : -1;
  };
  std::vector<int> barriers(machine.loops.size());
  std::ranges::transform(machine.loops, barriers.begin(), last_barrier);
  int phase = 0;
  unsigned loading = 0;
  bool in_step = true;
  for (const MachineBlock& block : machine.blocks)
    for (int i = block.begin; i < block.end; ++i) {
      MachineInstruction& instruction = code[i];
      // In a loop without a barrier, the warps soon drift apart.
      if (in_step && (instruction.awaited & loading) != 0) {
        phase += block.loop == 0 || barriers[block.loop] >= 0 ? 1 : 0;
        in_step = false;
      }
      instruction.phase = phase;
      loading &= ~instruction.awaited;
      if (instruction.kind == Kind::load && instruction.space == Space::global)
        loading |= 1U << instruction.result_board;
      if (instruction.kind != Kind::barrier) continue;
      ++phase;
      in_step = true;
    }
  machine.phases = phase + 1;
  // What follows a loop's last barrier runs on into its next iteration.
  for (size_t number = 1; number < machine.loops.size(); ++number)
    for (int i = barriers[number] + 1;
         i > 0 && i < machine.loops[number].end && code[i].phase <= code[barriers[number]].phase + 1; ++i)
      code[i].phase = code[machine.loops[number].begin].phase;
}

}  // namespace winnow::model
