#include "stacks/runtimes/python_layout.hpp"

#include <array>

namespace faultrun::stacks {
namespace {

// Each number is an offsetof() from that version's headers, Include/internal among them.
constexpr std::array<PythonLayout, 3> layouts{{
    {.minor = 10,
     .runtime = {.interpreters_head = 32},
     .interpreter = {.next = 0, .threads_head = 8},
     .thread = {.next = 8, .first_thread_id = 176, .last_thread_id = 176, .frame = 24},
     .frame = {.previous = 24,
               .code = 32,
               .instruction = 96,
               .localsplus = 352,
               .stack_top = 80,
               .globals = 48},
     .code = {.filename = 104, .name = 112, .firstlineno = 40, .linetable = 120},
     .generator = {.frame = 16, .frame_state = 108},
     .text = {.ascii_data = 48, .compact_data = 72}},
    {.minor = 11,
     .runtime = {.interpreters_head = 40},
     .interpreter = {.next = 0, .threads_head = 16},
     .thread = {.next = 8,
                .first_thread_id = 152,
                .last_thread_id = 152,
                .frame = 56,
                .current_frame = 8},
     .frame = {.previous = 48,
               .code = 32,
               .instruction = 56,
               .owner = 69,
               .localsplus = 72,
               .stack_top = 64,
               .globals = 8},
     .code = {.filename = 112,
              .name = 120,
              .firstlineno = 72,
              .linetable = 136,
              .firsttraceable = 168,
              .code_adaptive = 184},
     .generator = {.frame = 80, .frame_state = 75},
     .text = {.ascii_data = 48, .compact_data = 72}},
    {.minor = 12,
     .runtime = {.interpreters_head = 40},
     .interpreter = {.next = 0, .threads_head = 72},
     .thread = {.next = 8,
                .first_thread_id = 136,
                .last_thread_id = 136,
                .frame = 56,
                .current_frame = 0},
     .frame = {.previous = 8,
               .code = 0,
               .instruction = 56,
               .owner = 70,
               .localsplus = 72,
               .stack_top = 64,
               .globals = 24},
     .code = {.filename = 112,
              .name = 120,
              .firstlineno = 68,
              .linetable = 136,
              .firsttraceable = 176,
              .code_adaptive = 192},
     .generator = {.frame = 72, .frame_state = 67},
     .text = {.ascii_data = 40, .compact_data = 56}},
}};

}  // namespace

std::optional<PythonLayout> python_layout(int minor) {
    for (const auto& layout : layouts) {
        if (layout.minor == minor) return layout;
    }
    return std::nullopt;
}

}  // namespace faultrun::stacks
