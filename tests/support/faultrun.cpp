#include "support/faultrun.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "support/catch.hpp"
#include "sys/fd.hpp"
#include "sys/text.hpp"
#include "sys/wait_status.hpp"

namespace faultrun::test {

namespace {

// Of a command's standard error, when the next assertion fails.
constexpr std::size_t shown_bytes = 4000;

}  // namespace

void Workspace::write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((path() / name).parent_path());
    sys::replace_file(path() / name, text);
}

std::string Workspace::read(const std::string& name) const {
    return sys::read_file(path() / name).value_or("");
}

Ran Workspace::shell(const std::string& command) const {
    const sys::TempFolder streams;
    const std::string line = fmt::format(
        "cd {} && exec </dev/null >{}/out 2>{}/err && unset GITHUB_ACTIONS GITHUB_STEP_SUMMARY && "
        "export PATH={}:{}/tests/programs:\"$PATH\" SOURCE_DIR={}\n{}",
        sys::shell_quote(path().native()), sys::shell_quote(streams.path().native()),
        sys::shell_quote(streams.path().native()), sys::shell_quote(FAULTRUN_BINARY_DIR),
        sys::shell_quote(FAULTRUN_BINARY_DIR), sys::shell_quote(FAULTRUN_SOURCE_DIR), command);
    const sys::Exit exit = sys::WaitStatus(std::system(line.c_str())).exit();
    Ran ran;
    ran.status = exit.signal != 0 ? 128 + exit.signal : exit.code;
    ran.out = sys::read_file(streams.path() / "out").value_or("");
    ran.err = sys::read_file(streams.path() / "err").value_or("");
    UNSCOPED_INFO("$ " << command << '\n' << ran.err.substr(0, shown_bytes));
    return ran;
}

Ran Workspace::scenario(const std::string& yaml, const std::string& options) const {
    write("s.yaml", yaml);
    return shell("faultrun s.yaml --json " + options);
}

}  // namespace faultrun::test
