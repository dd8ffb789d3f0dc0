#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "algorithms/cost.h"
#include "algorithms/reduction.h"
#include "config/allowance.h"
#include "config/keys.h"
#include "config/network_text.h"
#include "config/rdma.h"
#include "config/report/describe.h"
#include "config/routing/router.h"
#include "config/text.h"
#include "config/values.h"
#include "tools/command/inspect.h"
#include "tools/command/launch.h"
#include "tools/described_call.h"

namespace venturi {
namespace {

enum class Type : std::uint8_t { floats, doubles, integers, bytes };
constexpr std::array<std::string_view, 4> type_names{"float", "double", "int", "byte"};
constexpr std::array elements{Element::f32, Element::f64, Element::int32, Element::bytes};
constexpr std::array scalars{Scalar::f32, Scalar::f64, Scalar::i32, Scalar::u8};
constexpr std::array<std::string_view, 3> always_native_ops{"minloc", "maxloc", "user"};
constexpr int default_nodes = 4;

struct Question {
  /// As a rule sees it.
  Call call;
  std::uint64_t buffer_bytes = 0;
  std::string_view op;
  Type type = Type::doubles;
  Program program;
  int job_ranks = 1;
  Fabric network = Fabric::automatic;

  [[nodiscard]] Element element() const { return elements.at(std::size_t(type)); }
  [[nodiscard]] Scalar scalar() const { return scalars.at(std::size_t(type)); }
};

void read_op(const DescribedCall& described, Question& question) {
  if (!is_reduction(question.call.collective)) {
    if (described.op.empty()) return;
    throw ConfigError(fmt::format("--op: {} is not a reduction", name(question.call)));
  }
  std::vector<std::string_view> names(op_names.begin(), op_names.end());
  names.insert(names.end(), always_native_ops.begin(), always_native_ops.end());
  const std::size_t op =
      described.op.empty() ? 0 : parse_named("--op", parse_name, described.op, names);
  question.op = names[op];
  if (op < op_names.size()) question.call.op = Op(op);
}

Question read_question(const DescribedCall& described, const Call& named) {
  const auto count = [](std::string_view flag, const std::string& text, int otherwise) {
    return text.empty() ? otherwise : int(parse_named(flag, parse_count, text, INT_MAX));
  };
  Question question{.call = named};
  Call& call = question.call;
  call.inter =
      parse_named("--communicator", parse_name, described.communicator, communicator_names) == 1;
  question.buffer_bytes = parse_named("--bytes", parse_size, described.bytes);
  call.nodes = count("--nodes", described.nodes, count("--ranks", described.ranks, default_nodes));
  call.ranks = count("--ranks", described.ranks, call.nodes);
  if (call.nodes < 1 || call.nodes > call.ranks) {
    throw ConfigError("a call has at least one node, and at least as many ranks as nodes");
  }
  if (call.form == Form::send) call.nodes = std::min(call.nodes, 2);
  if (!described.program.empty()) {
    question.program = {printable(std::filesystem::path(described.program).filename().string())};
  }
  question.job_ranks = count("--job-ranks", described.job_ranks, call.ranks);
  if (question.job_ranks < call.ranks) {
    throw ConfigError(fmt::format(
        "--job-ranks: a job has at least the {} ranks of its call (see --ranks)", call.ranks));
  }
  call.bytes = size_for_rules(call.collective, question.buffer_bytes, call.ranks);
  read_op(described, question);
  question.type = Type(parse_named("--type", parse_name, described.type, type_names));
  return question;
}

/// The first of the rule's conditions that the call fails; empty if it matches.
std::string unmet_condition(const Rule& rule, const Question& question, bool size_has_rules) {
  const auto stated = [&](std::string_view key) {
    return fmt::format("{} = {}", key, find_key(key)->show(rule));
  };
  if (!holds_for(rule, question.program)) {
    return stated("program") + (question.program.executable ? "" : " (see --program)");
  }
  if (size_has_rules && rule.is_for_other_sizes(question.job_ranks)) {
    return stated("job_ranks") + " (see --job-ranks)";
  }
  const Mismatch failed = mismatch(rule.match, question.call);
  const std::string_view key = mismatch_keys.at(std::size_t(failed));
  if (failed == Mismatch::none) return {};
  if (failed == Mismatch::nonblocking || failed == Mismatch::point_to_point) {
    return fmt::format("{} = true", key);
  }
  if (!find_key(key)->show(rule).empty()) return stated(key);
  // Only a send fails a condition that the rule does not state.
  return failed == Mismatch::min_nodes
             ? "a peer on another node"
             : "a message of at least " + exact_size(rule.match.min_send_bytes);
}

void print_contest(const Policy& policy, const Policy& in_force, const Question& question) {
  const Form form = question.call.form;
  const bool size_has_rules = lists(for_program(policy, question.program), question.job_ranks);
  fmt::print("\n");
  for (Rule rule : policy.rules) {
    // The user's rules may have narrowed a built-in one.
    for (const Rule& same : in_force.rules) {
      if (rule.built_in && same.built_in && same.name == rule.name) rule.match = same.match;
    }
    // Sends and collectives each have their own built-in rules.
    if (rule.built_in && rule.match.forms.has(Form::send) != (form == Form::send)) continue;
    if (rule.built_in && !rule.match.forms.has(form)) break;
    fmt::print("Rule {} ({}) ", in_quotes(rule.name),
               rule.built_in ? "built in" : fmt::format("line {}", rule.line));
    const std::string unmet = unmet_condition(rule, question, size_has_rules);
    if (unmet.empty()) {
      fmt::print("wins: {}\n", describe(rule));
      return;
    }
    fmt::print("does not match: it needs {}\n", unmet);
  }
  const bool built_in_has_key =
      std::any_of(policy.rules.begin(), policy.rules.end(),
                  [&](const Rule& rule) { return rule.built_in && rule.match.forms.has(form); });
  if (form != Form::blocking && !built_in_has_key) {
    fmt::print("The built-in rules take such calls only with {}.\n",
               form == Form::send ? "--point-to-point" : "--nonblocking");
  }
}

bool has_op(const Question& question) {
  const std::optional<Op> op = question.call.op;
  // MPI defines only the bitwise operations for MPI_BYTE.
  return op && kernel_for(*op, question.scalar()) &&
         (question.type != Type::bytes || op >= Op::band);
}

/// For a call to which `bound_for` gives no bound.
std::string why_lossless(const Policy& policy, const Decision& sender, const Question& question) {
  if (!sender.accelerated()) return "no rule accelerates a buffer of the sender's size";
  const Rule& rule = policy.rules.at(std::size_t(sender.rule));
  const Action& action = rule.action;
  if (rule.is_for_other_sizes(question.job_ranks) && !rule.states_bound()) {
    return fmt::format("job_ranks lacks this job's size, {} (see --job-ranks)", question.job_ranks);
  }
  if (!rule.states_bound()) return rule.sites.empty() ? "no bound is given" : "only sites have one";
  if (question.type == Type::bytes) return "a bound applies to bytes only in a site with bytes_as";
  if (!is_floating(question.element())) return "a bound applies only to float and double";
  if (!action.lossy_types.has(question.element())) {
    return "lossy_types leaves this type out";
  }
  if (rule.states_zero_bound()) return "the bound is 0";
  if (!rule.own_bound.allows_loss()) return "this codec loses nothing";
  if (!sender.action.bound.allows_loss()) {
    return "no bound applies to a call under " + exact_size(smallest_bounded_bytes);
  }
  return "this operation is never lossy";
}

/// As a job of the call's nodes would find it, if they are like this one.
Network network_for(const Question& question, bool open_mpi = false) {
  return Network::of({question.call.nodes, has_rdma_device(), open_mpi, question.network});
}

/// The two groups of an inter-communicator are taken to be alike.
Choice choice_for(const Call& call, const Action& action, const Network& network) {
  const auto in_schedule = [&](int all) {
    // A root runs its schedule with the other group.
    return call.inter ? all - all / 2 + (is_rooted(call.collective) ? 1 : 0) : all;
  };
  return choose(call.merged ? Collective::alltoall : call.collective, call.inter,
                in_schedule(call.nodes), call.bytes, action.algorithm, in_schedule(call.ranks),
                network, action.bound.allows_loss());
}

std::string chunk_text(const Question& question, const Action& action, Codec codec) {
  const auto size = [&](const Network& network) {
    return exact_size(choice_for(question.call, action, network)
                          .chunk_for(action.chunk_bytes, codec, action.bound));
  };
  const std::string usual = size(network_for(question));
  const std::string open_mpi = size(network_for(question, true));
  return usual == open_mpi ? usual : fmt::format("{} ({} under Open MPI)", usual, open_mpi);
}

std::optional<ReducedData> reduced_data(const Question& question) {
  const std::optional<Op> op = question.call.op;
  if (!op) return std::nullopt;
  return ReducedData{question.element(), native_gives_same_bits(*op, question.scalar()),
                     is_floating(question.scalar())};
}

Route senders_route(const Router& router, const Route& route, const Question& question) {
  Call own = question.call;
  if (!is_routed_by_edge(own.collective)) return route;
  // Those who send to a root know only their own block.
  const int blocks = traits(own.collective).root == Root::receives ? own.ranks : 1;
  own.bytes = question.buffer_bytes / std::uint64_t(blocks);
  return router.route_of_sender(own, route);
}

/// The bound that the sender's data gets under this allowance, if its bytes look as they should.
Bound bound_under(const Allowance& allowance, const Action& action, const Question& question) {
  if (!action.bound.allows_loss()) return {};
  return bound_for({.bound = allowance.bound, .lossy_types = allowance.lossy_types},
                   question.type == Type::bytes ? allowance.bytes_as : question.element(),
                   question.call.op);
}

void print_sites(const Rule& rule, const Action& action, const Question& question) {
  for (int index = 0; const Site& site : rule.sites) {
    const Bound bound = bound_under(Allowance::of(rule, {index++}), action, question);
    std::string places;
    for (const Place& place : site.called_from) {
      places += (places.empty() ? "" : " or ") + to_text(place);
    }
    fmt::print("Site:      {}{}, if called from {}\n", bound_text(bound),
               bound.allows_loss() && question.type == Type::bytes
                   ? is_single(site.bytes_as) ? " for bytes that look like floats"
                                              : " for bytes that look like doubles"
                   : "",
               places);
  }
  if (question.call.op)
    fmt::print("           A reduction takes the tightest of its ranks' bounds.\n");
}

/// `unshrunk` says what becomes of data that the codec cannot shrink.
void print_coding(const Policy& policy, const Decision& sender, const Question& question,
                  std::string_view unshrunk) {
  const Action action = sender.accelerated() ? sender.action : Action{};
  const Rule* const with_sites =
      action.by_site ? &policy.rules.at(std::size_t(sender.rule)) : nullptr;
  const Bound bound =
      bound_under(with_sites != nullptr ? Allowance::of(*with_sites, {}) : Allowance::of(action),
                  action, question);
  std::string_view codec = name(action.codec);
  if (action.codec == Codec::automatic) codec = bound.allows_loss() ? "quant" : "lossless";
  fmt::print("\nCodec:     {}{}\n", codec,
             action.codec == Codec::raw ? "" : fmt::format("; {}", unshrunk));
  fmt::print("Bound:     {}\n", bound.allows_loss()
                                    ? bound_text(bound)
                                    : "lossless, since " + why_lossless(policy, sender, question));
  if (with_sites != nullptr) print_sites(*with_sites, action, question);
}

void print_send_route(const Router& router, const Route& route, const Question& question) {
  fmt::print("\nRoute:     accelerated, as one frame in place of the message");
  print_coding(router.policy(), route, question, "a message that does not shrink goes natively");
  if (route.timed != Timed::nothing) {
    fmt::print("\nWith reproducible = false the codec is skipped where the link is faster.\n");
  }
}

void print_route(const Router& router, const Route& decision, const Question& question) {
  const Policy& policy = router.policy();
  const Call& call = question.call;
  const Route sender = senders_route(router, decision, question);
  Action action = sender.action;
  action.algorithm = decision.action.algorithm;
  if (call.merged) action.chunk_bytes = decision.action.chunk_bytes;
  const Timed timed = decision.timed;
  const Algorithm algorithm = choice_for(call, action, network_for(question)).algorithm;
  const std::string chunks = chunk_text(question, action, action.codec);
  fmt::print("\nRoute:     accelerated\nAlgorithm: {}, in chunks of up to {}", name(algorithm),
             chunks);
  if (algorithm != action.algorithm) fmt::print(" (the rule says {})", name(action.algorithm));

  print_coding(policy, sender, question, "a chunk that does not shrink goes raw");
  fmt::print("Network:   {}\n", network_text(network_for(question)));
  if (sender.accelerated() && sender.rule != decision.rule) {
    fmt::print(
        "The codec and the bound follow the size of the sender's own buffer, and so rule {}.\n",
        in_quotes(policy.rules.at(std::size_t(sender.rule)).name));
  }

  if (call.form == Form::nonblocking &&
      router.may_go_native_by_link(call, reduced_data(question))) {
    fmt::print(
        "\nIt goes natively where the link, as timed in MPI_Init, is too fast for it to gain.\n");
  }
  if (timed == Timed::nothing) return;
  if (timed == Timed::with_native && !decision.action.reproducible) {
    fmt::print(
        "\nWith reproducible = false the library times native MPI and this schedule, raw or "
        "compressed,\nand keeps the fastest, whatever its bits; the report shows which.\n");
    return;
  }
  if (bound_for(action, question.element(), call.op).allows_loss()) {
    fmt::print(
        "\nWith reproducible = false the library times this schedule with and without the "
        "bound,\nand keeps the faster. Native MPI is not timed here.\n");
    return;
  }
  fmt::print(
      "\n{}\nThe library times them on the program's own calls and keeps the {}; the report shows "
      "which.\n",
      timed == Timed::with_native
          ? "Native MPI and this schedule, raw or compressed, give the same bits here."
          : "This schedule gives the same bits raw or compressed. Native MPI is not timed here.",
      timed == Timed::with_native ? "fastest" : "faster");
  if (const std::string raw = chunk_text(question, action, Codec::raw); raw != chunks) {
    fmt::print("The raw path sends chunks of up to {}.\n", raw);
  }
}

bool needs_rule_that_names_it(const Router& router, Call call) {
  if (call.form != Form::nonblocking || !has_listed_edges(call.collective)) return false;
  call.merged = false;
  call.bytes = router.floor(call);
  return !router.is_asked_for(call);
}

void explain(const Settings& settings, Question question) {
  const Call& call = question.call;
  const Router router(
      for_job_size(for_program(settings.policy, question.program), question.job_ranks), Mode::on,
      network_for(question));
  question.call.merged = merges_by_agreement(router, call);
  fmt::print("Call: {}{} of {} of {} on {} rank{} and {} node{}, {}-communicator\n", name(call),
             question.op.empty() ? "" : fmt::format(" ({})", question.op),
             exact_size(question.buffer_bytes), type_names.at(std::size_t(question.type)),
             call.ranks, call.ranks == 1 ? "" : "s", call.nodes, call.nodes == 1 ? "" : "s",
             call.inter ? "inter" : "intra");
  if (call.merged) {
    fmt::print("The ranks exchange the sizes of their blocks, which are taken to be equal.\n");
  } else if (is_routed_by_edge(call.collective)) {
    const int blocks = block_count(call.collective, call.ranks);
    fmt::print("Each block is routed on its own. A rule sees one of {} equal blocks{} as {}.\n",
               blocks, is_neighbourhood(call.collective) ? ", as on a ring," : "",
               exact_size(call.bytes));
  }

  const bool unsupported = is_reduction(call.collective) && !has_op(question);
  Route decision = unsupported ? Route{{.reason = Reason::unsupported_op}}
                               : router.route(call, reduced_data(question));
  if (!unsupported && decision.reason != Reason::no_schedule)
    print_contest(settings.policy, router.policy(), question);
  if (decision.accelerated() && call.bytes == 0) decision.reason = Reason::small;
  if (decision.accelerated() && needs_rule_that_names_it(router, call)) {
    fmt::print(
        "\nRoute:     native ({}: this form is taken only by a rule of yours that names it)\n",
        name(Reason::no_rule));
  } else if (decision.accelerated()) {
    (call.form == Form::send ? print_send_route : print_route)(router, decision, question);
  } else if (decision.reason == Reason::rdma_network) {
    fmt::print("\nRoute:     native ({}), since the network is taken to be RDMA\n",
               name(decision.reason));
  } else {
    fmt::print("\nRoute:     native ({}: {})\n", name(decision.reason),
               reason_meaning(name(decision.reason)));
  }
}

}  // namespace

void explain_call(const DescribedCall& described) {
  std::vector<Question> questions;
  for (const Call& named : parse_named("collective", parse_calls, described.collective)) {
    questions.push_back(read_question(described, named));
  }
  const Mode mode = current_settings().mode;
  // Observe mode has rules of its own.
  set_variable(Variable{"mode"}.environment_name(), std::string(name(Mode::on)));
  const Settings settings = load_settings(environ);
  for (Question& question : questions) {
    question.network = settings.network;
    if (&question != questions.data()) fmt::print("\n");
    explain(settings, question);
  }
  if (mode == Mode::off || mode == Mode::observe) {
    fmt::print("\nThat is with the mode on. It is {}, so every call runs natively.\n", name(mode));
  }
}

}  // namespace venturi
