#include "report/json_lines.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "absl/strings/str_format.h"
#include "report/files.h"

namespace cudacheck::report {
namespace {

using Json = nlohmann::ordered_json;

// In the order of RecordBody.
constexpr auto kTypes = std::to_array<std::string_view>(
    {"start", "finding", "gap", "event", "summary", "run", "consequence", "repeat", "test"});

// Each record's fields are listed once, for both directions. `io` is a FieldWriter or a
// FieldReader.
//   Required: always written, and a record without it is refused.
//   Usual:    always written, but it may be missing.
//   Optional: left out while it has its default value.
void Fields(FrameRecord& frame, auto io) {
  io.Usual("function", frame.function);
  io.Usual("file", frame.file);
  io.Usual("line", frame.line);
  io.Usual("module", frame.module);
  io.Optional("offset", frame.offset);
  io.Optional("foreign", frame.foreign);
}
void Fields(StackRecord& stack, auto io) {
  io.Required("role", stack.role);
  io.Required("frames", stack.frames);
  io.Optional("source_first_line", stack.source.first_line);
  io.Optional("source", stack.source.lines);
}
void Fields(AccessPicture& picture, auto io) {
  io.Usual("object", picture.object);
  io.Required("object_size", picture.object_size);
  io.Required("offset", picture.offset);
  io.Required("size", picture.size);
}
void Fields(Repeat& repeat, auto io) {
  io.Required("finding", repeat.finding);
  io.Required("count", repeat.count);
}
void Fields(SuppressionUse& use, auto io) {
  io.Required("rule", use.rule);
  io.Required("count", use.count);
}
void Fields(LapseRecord& lapse, auto io) {
  io.Required("check", lapse.check);
  io.Required("where", lapse.where);
  io.Required("count", lapse.count);
}
void Fields(StartRecord& start, auto io) {
  io.Usual("program", start.program);
  io.Usual("device", start.device);
  io.Optional("lists_consequences", start.lists_consequences);
  io.Optional("lists_repeats", start.lists_repeats);
  io.Optional("withholds_findings", start.withholds_findings);
}
void Fields(FindingRecord& finding, auto io) {
  io.Required("check", finding.check);
  io.Required("severity", finding.severity);
  io.Usual("message", finding.message);
  io.Usual("details", finding.details);
  io.Usual("hint", finding.hint);
  io.Usual("stacks", finding.stacks);
  io.Optional("access", finding.picture);
  io.Optional("baseline", finding.in_baseline);
  io.Usual("id", finding.id);
  io.Optional("work", finding.work);
  io.Optional("cause", finding.cause);
  io.Optional("test", finding.test);
}
void Fields(RepeatRecord& repeat, auto io) { Fields(repeat.finding, io); }
void Fields(TestRecord& test, auto io) { io.Required("name", test.name); }
void Fields(ConsequenceRecord& consequence, auto io) {
  io.Required("check", consequence.finding.check);
  io.Required("severity", consequence.finding.severity);
  io.Usual("stacks", consequence.finding.stacks);
}
void Fields(GapRecord& gap, auto io) {
  io.Required("cause", gap.cause);
  io.Usual("way_out", gap.way_out);
  io.Usual("stacks", gap.stacks);
  io.Optional("test", gap.test);
  io.Optional("needs_gpu", gap.needs_gpu);
  io.Optional("skips_test", gap.skips_test);
}
void Fields(TimelineRecord& event, auto io) {
  io.Required("what", event.what);
  io.Usual("label", event.label);
  io.Usual("bytes", event.bytes);
  io.Usual("allocation", event.allocation);
  io.Usual("place", event.place);
  io.Optional("stream", event.stream);
  io.Optional("work", event.work);
  io.Optional("waits_for", event.waits_for);
  io.Optional("number", event.number);
  io.Optional("variable", event.variable);
}
void Fields(RehearsalTotals& totals, auto io) {
  io.Usual("kernels", totals.kernels);
  io.Usual("launches", totals.launches);
  io.Usual("given_up", totals.given_up);
}
void Fields(QuickTotals& totals, auto io) {
  io.Usual("launches", totals.launches);
  io.Usual("blocks", totals.blocks);
  io.Usual("blocks_run", totals.blocks_run);
  io.Usual("routines", totals.routines);
}
void Fields(SummaryRecord& summary, auto io) {
  int schema = kJsonSchema;
  io.Required("schema", schema);
  if (schema != kJsonSchema) {
    throw std::invalid_argument(absl::StrFormat("schema %d needs another cudacheck", schema));
  }
  io.Usual("device", summary.device);
  io.Required("errors", summary.errors);
  io.Usual("warnings", summary.warnings);
  io.Required("calls", summary.calls);
  io.Usual("launches", summary.launches);
  io.Usual("unchecked_launches", summary.unchecked_launches);
  io.Optional("undecoded_calls", summary.undecoded_calls);
  io.Required("complete", summary.complete);
  io.Optional("advice", summary.advice);
  io.Optional("baseline", summary.in_baseline);
  io.Optional("signal", summary.signal);
  io.Optional("status", summary.status);
  io.Optional("omitted_events", summary.omitted_events);
  io.Optional("checks_not_run", summary.checks_not_run);
  io.Optional("lapses", summary.lapses);
  io.Optional("rehearsal", summary.rehearsal);
  io.Optional("skipped_launches", summary.shortcuts.skipped_launches);
  io.Optional("skipped_routines", summary.shortcuts.skipped_routines);
  io.Optional("quick", summary.shortcuts.quick);
  io.Optional("repeats", summary.repeats);
  io.Optional("suppressed", summary.suppressed);
}
void Fields(RunRecord& run, auto io) {
  io.Usual("command", run.command);
  io.Usual("status", run.status);
  io.Required("built", run.built);
  io.Optional("program_failed", run.program_failed);
  io.Optional("timed_out", run.timed_out);
  io.Optional("cuda_is_optional", run.cuda_is_optional);
  io.Required("shortfalls", run.shortfalls);
  io.Optional("build_log", run.build_log);
}

template <typename T>
concept Scalar = std::is_integral_v<T> || std::is_same_v<T, std::string>;

struct FieldWriter {
  Json& object;

  void Required(const char* key, auto& value) { object[key] = Write(value); }
  void Usual(const char* key, auto& value) { Required(key, value); }
  void Optional(const char* key, auto& value) {
    if constexpr (requires { value.empty(); }) {
      if (!value.empty()) Required(key, value);
    } else if (value) {
      Required(key, value);
    }
  }

  static Json Write(Scalar auto& value) { return value; }
  static Json Write(Severity& severity) { return NameOf(severity); }
  template <typename T>
  static Json Write(std::optional<T>& value) {
    return Write(*value);
  }
  template <typename T>
  static Json Write(std::vector<T>& values) {
    Json array = Json::array();
    for (T& value : values) array.push_back(Write(value));
    return array;
  }
  static Json Write(auto& record) {
    Json nested;
    Fields(record, FieldWriter{nested});
    return nested;
  }
};

// Throws std::invalid_argument.
class FieldReader {
 public:
  explicit FieldReader(const Json& object) : object_(object) {
    if (!object.is_object()) throw std::invalid_argument("expected a JSON object");
  }

  void Required(const char* key, auto& value) {
    if (!Has(key)) throw std::invalid_argument(absl::StrFormat("\"%s\" is missing", key));
    if (!Read(object_[key], value)) {
      throw std::invalid_argument(absl::StrFormat("\"%s\" has a value of the wrong kind", key));
    }
  }
  void Usual(const char* key, auto& value) {
    if (Has(key)) Required(key, value);
  }
  void Optional(const char* key, auto& value) { Usual(key, value); }

 private:
  bool Has(const char* key) const { return object_.contains(key) && !object_[key].is_null(); }

  static bool Read(const Json& json, Severity& severity) {
    for (const Severity known : {Severity::kError, Severity::kWarning, Severity::kAdvice}) {
      severity = known;
      if (json == NameOf(known)) return true;
    }
    return false;
  }
  template <typename T>
  static bool Read(const Json& json, std::optional<T>& value) {
    return Read(json, value.emplace());
  }
  template <typename T>
  static bool Read(const Json& json, std::vector<T>& values) {
    return json.is_array() && std::all_of(json.begin(), json.end(), [&](const Json& element) {
             return Read(element, values.emplace_back());
           });
  }
  static bool Read(const Json& json, Scalar auto& value) {
    using T = std::decay_t<decltype(value)>;
    const bool fits =
        std::is_signed_v<T> ? json.is_number_integer() : json.type() == Json(T()).type();
    if (fits) json.get_to(value);
    return fits;
  }
  static bool Read(const Json& json, auto& record) {
    Fields(record, FieldReader(json));
    return true;
  }

  const Json& object_;
};

Json ParseLine(std::string_view line) {
  if (line.size() > kLongestJsonLine) {
    throw std::invalid_argument(absl::StrFormat("it is over %d MB", kLongestJsonLine >> 20));
  }
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    if (depth <= kDeepestJson) return true;
    throw std::invalid_argument(absl::StrFormat("it is nested over %d deep", kDeepestJson));
  };
  Json json = Json::parse(line, limit_depth, /*allow_exceptions=*/false);
  if (json.is_discarded()) throw std::invalid_argument("expected one whole JSON object a line");
  return json;
}

// Appends the record, unless its type is unknown.
void ReadRecord(const Json& json, std::vector<Record>& records) {
  const std::array<RecordBody, kTypes.size()> empty_bodies = {
      StartRecord(), FindingRecord(),     GapRecord(),    TimelineRecord(), SummaryRecord(),
      RunRecord(),   ConsequenceRecord(), RepeatRecord(), TestRecord()};
  FieldReader reader(json);
  std::string type;
  Record record;
  reader.Required("type", type);
  reader.Usual("process", record.process);
  const auto known = std::ranges::find(kTypes, type);
  if (known == kTypes.end()) return;
  record.body = empty_bodies[known - kTypes.begin()];
  std::visit([&](auto& body) { Fields(body, reader); }, record.body);
  records.push_back(std::move(record));
}

}  // namespace

std::string ToJsonLine(const Record& record) {
  Json json = {{"type", kTypes[record.body.index()]}};
  Record copy = record;  // the lists of fields serve reading too, so they are not const
  std::visit([&](auto& body) { Fields(body, FieldWriter{json}); }, copy.body);
  FieldWriter{json}.Optional("process", copy.process);
  return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

JsonLines ParseJsonLines(std::string_view text) {
  JsonLines result;
  result.damage = ForEachLine(text, [&](std::string_view line) {
    try {
      ReadRecord(ParseLine(line), result.records);
      return absl::OkStatus();
    } catch (const std::invalid_argument& error) {
      return absl::InvalidArgumentError(error.what());
    }
  });
  return result;
}

JsonLines ReadJsonLines(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadFile(path, kLargestJsonFile);
  return text.ok() ? ParseJsonLines(*text) : JsonLines{.damage = text.status()};
}

}  // namespace cudacheck::report
