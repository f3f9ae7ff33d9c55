#include "judge/exceptions/parser_state.hpp"

#include <algorithm>

namespace faultrun::judge {

void Scan::read(std::string_view line, Opening open) {
    if (awaited_ != nullptr && ++waited_ > reach) settle();
    if (awaited_ == nullptr || !awaited_(*this, line)) open(*this, line);
    recent_[count_++ % reach] = line;
}

void Scan::begin(Exception exception, bool certain, Continuation next) {
    settle();
    current = std::move(exception);
    certain_ = certain;
    awaited_ = next;
    waited_ = 0;
    if (next == nullptr) settle();
}

void Scan::settle() {
    if (certain_) {
        found_.push_back(current);
        claimed_ = count_;
    }
    awaited_ = nullptr;
    certain_ = false;
}

bool Scan::complete() {
    certain_ = true;
    settle();
    return true;
}

void Scan::relocate(std::string_view place) {
    if (found_.empty()) {
        late_location = place;
    } else {
        found_.back().relocate(std::string(place));
    }
}

std::string_view Scan::back(std::size_t distance) const {
    if (distance > std::min(count_, reach)) return "";
    return recent_[(count_ - distance) % reach];
}

std::size_t Scan::unclaimed() const {
    return std::min(count_ - claimed_, reach);
}

}  // namespace faultrun::judge
