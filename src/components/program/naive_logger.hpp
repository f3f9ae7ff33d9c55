// An asynchronous event logger as it is usually written. Its flaw: one failed write ends the
// writing thread for good, and the error is thrown at a caller that only wanted to log.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "sys/fd.hpp"

namespace faultrun::components::program {

class NaiveLogger {
public:
    explicit NaiveLogger(const std::string& folder);
    ~NaiveLogger();

    void scalar(std::string_view tag, std::int64_t step, float value);
    void flush();

private:
    void add(std::string_view event);
    void write_records();

    std::string path_;
    sys::Fd file_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<std::string> records_;
    std::exception_ptr error_;
    bool closing_ = false;
    std::thread writer_;
};

}  // namespace faultrun::components::program
