// What the host and the kernels agree on. NVRTC may compile this folder, so it includes nothing else.
#pragma once

namespace cudnncheck::reference {

using Count = long long;
using Bits = unsigned long long;

constexpr int mostAxes = 6, mostBuffers = 24, mostScalars = 16, mostChecks = 8, mostStages = 48,
              mostInstructions = 1536;
/// With more, a thread's stack would grow, and the driver with it take hundreds of MiB.
constexpr int mostRegisters = 40;
constexpr int teamSize = 256;
constexpr Count chunkElements = 16384;

enum class Element : unsigned char { Float, Double, Half, BFloat16, Int8, UInt8, Int32, Int64 };

/// In which the library may do a step. Hardware's tanh is Approximate.
enum class Precision : unsigned char { Exact, Double, Float, Approximate, Tf32, Half, BFloat16 };

enum class Op : unsigned char {
  Constant,
  Scalar,
  Coordinate,  // of the sample
  Position,    // of the thread among the values of its stage's variables
  Counter,     // of the thread's own loop
  Largest,     // magnitude in a buffer
  Load,
  Recall,  // a result of an earlier stage
  MultiplyAdd,
  Quotient,
  Remainder,
  Within,
  Add,
  Subtract,
  Multiply,
  Round,
  Widen,  // the error of the first by the size of the second
  Select,
  Only,  // the first is undefined unless the second holds
  Divide,
  Power,
  Maximum,
  Greater,
  Equal,
  Exp,
  Log,
  Sqrt,
  Tanh,
  Erf,
  Floor,
  Abs,
};

struct Instruction {
  Op op;
  Precision precision;
  unsigned char result, first, second, third;  // registers
  unsigned char slot;                          // a buffer, a scalar, an axis or a stage
  double number;
};

enum class Fold : unsigned char { Sum, Maximum, Sample };

/// How far a sum may be off, beside the errors of its terms.
struct Accumulation {
  double ofMagnitudes = 0, ofResult = 0, ofNorm = 0;
  double least = 0;  // for parts that are too small for their type
  double limit = 0;  // that a partial sum may overflow, if not 0
};

/// A reduction for each value of the variables that it keeps, or last of all the samples themselves.
struct Stage {
  Fold fold;
  bool isPerPick;
  unsigned char check;
  unsigned char term, guard;  // registers. In the last stage, the expected value and the library's
  bool isGuardInLoop;
  int first, loop, end;  // instructions: a thread runs those before `loop` once
  Count kept, outer, inner, shares;
  Count firstCell;  // within a group
  Accumulation accumulation;
};

/// One output. Samples come in groups, whose picks differ only along axes that the costly stages do not depend on.
struct Check {
  unsigned char buffer;
  Precision precision;
  bool isLowerBound;  // the buffer may hold more than is expected
  unsigned sharedAxes;
  int rank, firstStage, lastStage;
  Count dims[mostAxes], strides[mostAxes];
  Count picks, cellsPerGroup;
};

struct Program {
  int checkCount, stageCount, instructionCount;
  Check checks[mostChecks];
  Stage stages[mostStages];
  Instruction instructions[mostInstructions];
};

/// What a stage leaves. A maximum keeps two ordered numbers in the first two, and a sample the library's in the third.
struct Cell {
  double value, error, magnitudes, squares;
};

/// A scan takes it as rows of adjoining elements.
struct Buffer {
  Bits address;
  Count span;  // in elements
  Count rowLength, rowStrides[3];
  unsigned rowCounts[3];
  Element element;
  bool isOutput, isScanned, isVariance;
};

struct Scanned {
  Bits bad, negativeInfinite;  // counts. Bad is NaN, infinite, or negative in a variance
  Bits firstBad, lastZero;     // the complement of an offset, and an offset plus one; 0 for none
  Bits largest;                // the bits of a finite double
  Bits nextChunk;
  double badValue;
};

struct Sample {
  Count index[mostAxes];
  double got, expected, tolerance;
};

struct Compared {
  Bits judged, wrong;
  Bits worstKey;
  Bits lowest[mostAxes], highest[mostAxes];  // indices of the wrong samples, the first as complements
  Sample worst, atFirstBad;
};

/// Zero between runs.
struct Outcome {
  Bits finishedTeams;
  Scanned scanned[mostBuffers];
  Compared compared[mostChecks];
};

/// The lower half of a run's notice. If the run is measured, the upper one has the first output's largest
/// magnitude, as a float.
enum class Notice : unsigned { Pending, Clean, HasOutcome };

/// Memory for recomputing a bad element in a run that is only scanned.
struct Spare {
  Bits isTaken;
  Program program;
  Cell cells[1 << 18];
};

/// The parameter of every kernel.
struct Run {
  double scalars[mostScalars];
  int bufferCount;
  unsigned alwaysScanned;  // a bit for each buffer. The others are looked at only if one of these is bad
  bool isRecomputed, isPadded;
  bool isMeasured;  // so that the outcome has those buffers' largest magnitudes and zeros, even if none is bad
  Bits seed;
  Program* program;         // of a recomputation, which copies it from the original
  const Program* original;  // in the host's memory. May be null
  Cell* cells;
  Count programBytes, cellCount;
  Spare* spare;
  Outcome *outcome, *published;
  Bits* notice;
  Buffer buffers[mostBuffers];
  Count groups[mostChecks], firstCells[mostChecks];  // which no scan reads
};

/// The start of a Run that has few buffers. A launch takes longer with more bytes.
template <int count>
struct StartOfRun {
  static constexpr int buffers = count;
  Bits words[(sizeof(Run) - (mostBuffers - buffers) * sizeof(Buffer)) / sizeof(Bits) - Count{2} * mostChecks];
};
using ShortRun = StartOfRun<10>;
using PairedRun = StartOfRun<4>;  // one of two that are only scanned, in one launch

/// Of a CTC loss. Its run has these buffers first.
struct Alignment {
  enum Place : unsigned char { Scores, Labels, LabelLengths, InputLengths, Derived };
  /// What a row of the derived buffer starts with. Then come the logarithm of each step's sum, and two rows of states.
  enum Column : unsigned char { Cost, NeededSteps, FirstSum };

  Count steps, batch, classes, strides[3];
  Count rowLength;
  bool takesSoftmax;
};

/// Of an RNN's forward pass. Its run has these buffers first.
struct Network {
  /// The table has each sequence's length, then where its memory starts, each step's first row, and each pass's pieces.
  /// The derived buffer starts with where the results of each sequence and each row lie.
  enum Place : unsigned char { Table, Derived, Inputs, Weights };
  enum Piece : unsigned char { InputMatrix, RecurrentMatrix, InputBias, RecurrentBias, Projection, Pieces };
  enum class Cell : unsigned char { Relu, Tanh, Lstm, Gru };

  Cell cell;
  Count layers, directions, inputs, hidden, outputs;
  Count batch, steps, batchStride;  // the last in rows
  bool isPacked;
  Count widest, firstCell, firstVector, mostSteps;  // of a sequence's memory
  int firstHidden, firstCells;                      // the buffers hx and cx, or -1
  double unit, tiniest, largest, unitOfSums, errorOfTanh;
};

/// Those of one launch, which need none of each other's results.
struct StageList {
  unsigned char stages[mostStages];
};

}  // namespace cudnncheck::reference
