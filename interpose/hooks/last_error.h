// cuDNN keeps one error text for each thread and clears it on reading. What we read, we hold for the program.
#pragma once

#include <string>

#include "interpose/hooks/binding.h"

namespace cudnncheck {

/// Takes cuDNN's text, if it has one, and holds it in place of any older one.
std::string holdLastError(Binding& library);
/// Drops what a call of our own left there.
void discardLastError(Binding& library);
void setHeldError(std::string_view text);

/// Around calls of our own. The program's last error text is as it was once this is gone.
class HeldLastError {
 public:
  explicit HeldLastError(Binding& library) : library_(library) { holdLastError(library); }
  HeldLastError(const HeldLastError&) = delete;
  HeldLastError& operator=(const HeldLastError&) = delete;
  ~HeldLastError() { discardLastError(library_); }

 private:
  Binding& library_;
};

/// After the program's own cudnnGetLastErrorString: if cuDNN had nothing newer, gives it the held text.
void releaseHeldError(char* message, size_t capacity);

}  // namespace cudnncheck
