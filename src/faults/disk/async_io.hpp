// Makes requests of Linux AIO fail, or move fewer bytes.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "faults/engine/fault_handler.hpp"
#include "trace/core/memory.hpp"
#include "trace/decode/aio.hpp"

namespace faultrun::faults {

/// io_submit accepts a request that is bound to fail, and the error comes with its completion. So
/// the kernel is given an empty request in its place, which completes at once and wakes whoever
/// waits. The error is then written into that completion.
class AsyncIo {
public:
    explicit AsyncIo(const Context& context) : context_(context) {}

    static bool concerns(const Call& call);

    /// Gives a request's result if the event changes it: a negative errno, or a smaller count.
    /// It is asked only of reads, writes and syncs that the file is open for.
    using Judge = std::function<std::optional<long>(const trace::AioRequest&, const Target&)>;
    /// These two are for the calls that it concerns().
    Decision govern(const Call& call, const Judge& judge);
    Amended amend(const Call& call, long result);
    void finish();

private:
    struct Change {
        std::uint64_t call;
        long position;  ///< Among the call's requests.
        std::uint64_t ring;
        std::uint32_t first_slot;  ///< The ring's tail before the call.
        long result;
        Target file;
        trace::Patches patches;
        bool delivered = false;
    };
    using Key = std::pair<pid_t, std::uint64_t>;  ///< A process, and the address of an iocb.

    void forget(const Call& call, std::uint64_t request);
    Amended amend_submission(const Call& call, long result);
    void amend_completions(const Call& call, long count);
    void report_if_missed(const Change& change) const;

    const Context& context_;
    std::map<Key, Change> changes_;
    bool follows_waiters_ = false;
};

}  // namespace faultrun::faults
