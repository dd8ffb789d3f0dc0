#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "algorithms/cost.h"
#include "algorithms/engine/scratch.h"
#include "config/keys.h"
#include "config/text.h"
#include "config/values.h"
#include "shim/report/describe.h"
#include "tools/command/inspect.h"

namespace venturi {
namespace {

enum class Type : std::uint8_t { floats, doubles, integers, bytes };
constexpr std::array<std::string_view, 4> type_names{"float", "double", "int", "byte"};
constexpr std::array<std::string_view, 3> always_native_ops{"minloc", "maxloc", "user"};
constexpr int default_nodes = 4;

struct Question {
  Call call;
  std::string_view op;
  Type type = Type::doubles;
};

void read_op(const DescribedCall& described, Question& question) {
  if (!is_reduction(question.call.collective)) {
    if (described.op.empty()) return;
    throw ConfigError(fmt::format("--op: {} is not a reduction", name(question.call.collective)));
  }
  std::vector<std::string_view> names(op_names.begin(), op_names.end());
  names.insert(names.end(), always_native_ops.begin(), always_native_ops.end());
  const std::size_t op =
      described.op.empty() ? 0 : parse_named("--op", parse_name, described.op, names);
  question.op = names[op];
  if (op < op_names.size()) question.call.op = Op(op);
}

Question read_question(const DescribedCall& described) {
  const auto count = [](std::string_view flag, const std::string& text, int otherwise) {
    return text.empty() ? otherwise : int(parse_named(flag, parse_count, text, INT_MAX));
  };
  Question question;
  Call& call = question.call;
  call.collective =
      Collective(parse_named("collective", parse_name, described.collective, collective_names));
  call.inter =
      parse_named("--communicator", parse_name, described.communicator, communicator_names) == 1;
  call.bytes = parse_named("--bytes", parse_size, described.bytes);
  call.nodes = count("--nodes", described.nodes, count("--ranks", described.ranks, default_nodes));
  call.ranks = count("--ranks", described.ranks, call.nodes);
  if (call.nodes < 1 || call.nodes > call.ranks) {
    throw ConfigError("a call has at least one node, and at least as many ranks as nodes");
  }
  read_op(described, question);
  question.type = Type(parse_named("--type", parse_name, described.type, type_names));
  return question;
}

void print_contest(const Policy& policy, const Call& call) {
  fmt::print("\n");
  for (const Rule& rule : policy.rules) {
    fmt::print("Rule {} ({}) ", in_quotes(rule.name),
               rule.built_in ? "built in" : fmt::format("line {}", rule.line));
    const Mismatch failed = mismatch(rule.match, call);
    if (failed == Mismatch::none) {
      fmt::print("wins: {}\n", describe(rule));
      return;
    }
    const Key* key = find_key(mismatch_keys.at(std::size_t(failed)));
    fmt::print("does not match: it needs {} = {}\n", key->name, key->show(rule));
  }
}

/// Why the rule's bound does not apply to the call; empty if it does.
std::string why_lossless(const Rule& rule, const Question& question) {
  const Action& action = rule.action;
  if (!rule.states_bound()) return "no bound is given";
  if (question.type > Type::doubles) return "a bound applies only to float and double";
  if (!(question.type == Type::floats ? action.lossy_types.floats : action.lossy_types.doubles)) {
    return "lossy_types leaves this type out";
  }
  if (rule.states_zero_bound()) return "the bound is 0";
  if (!action.bound.allows_loss()) return "this codec loses nothing";
  if (question.call.bytes < smallest_bounded_bytes) {
    return "no bound applies to a call under " + exact_size(smallest_bounded_bytes);
  }
  return may_be_lossy(question.call.op.value_or(Op::sum)) ? "" : "this operation is never lossy";
}

void print_route(const Rule& rule, const Question& question) {
  const Call& call = question.call;
  const Action& action = rule.action;
  const Choice choice =
      choose(call.collective, call.inter, call.nodes, call.bytes, action.algorithm, call.ranks);
  const std::uint64_t chunk = choice.chunk_for(action.chunk_bytes, action.codec, action.bound);
  fmt::print("\nRoute:     accelerated\nAlgorithm: {}, in chunks of up to {}",
             name(choice.algorithm), exact_size(chunk));
  if (choice.algorithm != action.algorithm)
    fmt::print(" (the rule says {})", name(action.algorithm));

  const std::string lossless = why_lossless(rule, question);
  std::string_view codec = name(action.codec);
  if (action.codec == Codec::automatic) codec = lossless.empty() ? "quant" : "lossless";
  fmt::print("\nCodec:     {}{}\n", codec,
             action.codec == Codec::raw ? "" : "; a chunk that does not shrink goes raw");
  if (lossless.empty()) {
    fmt::print("Bound:     {}\n", bound_text(action.bound));
  } else {
    fmt::print("Bound:     lossless, since {}\n", lossless);
  }

  const bool orders_a_sum =
      question.type <= Type::doubles && (call.op == Op::sum || call.op == Op::prod);
  if (action.algorithm == Algorithm::automatic && action.codec == Codec::automatic &&
      !action.bound.allows_loss() && call.nodes > 1 && !orders_a_sum) {
    fmt::print(
        "\nNative MPI and this schedule, raw or compressed, give the same bits here. The library\n"
        "times them on the program's own calls and keeps the fastest; the report shows which.\n");
  }
}

}  // namespace

void explain_call(const DescribedCall& described) {
  const Question question = read_question(described);
  const Call& call = question.call;
  const Settings settings = current_settings();
  fmt::print("Call: {}{} of {} of {} on {} rank{} and {} node{}, {}-communicator\n",
             name(call.collective), question.op.empty() ? "" : fmt::format(" ({})", question.op),
             exact_size(call.bytes), type_names.at(std::size_t(question.type)), call.ranks,
             call.ranks == 1 ? "" : "s", call.nodes, call.nodes == 1 ? "" : "s",
             call.inter ? "inter" : "intra");

  const bool unsupported = is_reduction(call.collective) &&
                           (!call.op || (question.type <= Type::doubles && call.op >= Op::land));
  const Decision decision =
      unsupported ? Decision{.reason = Reason::unsupported_op} : decide(settings.policy, call);
  if (!unsupported && decision.reason != Reason::no_schedule) print_contest(settings.policy, call);
  if (decision.accelerated()) {
    print_route(settings.policy.rules.at(std::size_t(decision.rule)), question);
  } else {
    fmt::print("\nRoute:     native ({}: {})\n", name(decision.reason),
               reason_meaning(name(decision.reason)));
  }
  if (settings.mode == Mode::off || settings.mode == Mode::observe) {
    fmt::print("\nThat is with the mode on. It is {}, so every call runs natively.\n",
               name(settings.mode));
  }
}

}  // namespace venturi
