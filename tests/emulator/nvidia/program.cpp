#include "nvidia/program.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <span>
#include <unordered_map>
#include <utility>

namespace emulator::nvidia {
namespace {

using Kind = Operand::Kind;
using Words = std::vector<std::string>;

const InstructionSet& instruction_set() {
  static const InstructionSet set = [] {
    InstructionSet all;
    add_integer_instructions(all);
    add_float_instructions(all);
    add_memory_instructions(all);
    add_warp_instructions(all);
    return all;
  }();
  return set;
}

/// Punctuation only separates: an opcode says how many of its operands are grouped.
Words split(std::string_view text) {
  constexpr std::string_view separators = " \t\n,(){}[]|";
  Words words;
  for (std::size_t first = text.find_first_not_of(separators); first != text.npos;) {
    const std::size_t end = text.find_first_of(separators, first);
    words.emplace_back(text.substr(first, end - first));
    first = text.find_first_not_of(separators, end);
  }
  return words;
}

bool erase_first(std::string& text, std::string_view part) {
  const std::size_t place = text.find(part);
  if (place != std::string::npos) text.erase(place, part.size());
  return place != std::string::npos;
}

/// 12, -12, 0xC, 12U, or the bits of a float or a double as 0f3F800000 or 0d...
u64 parse_number(const std::string& word) {
  const bool real = word.size() > 2 && word[0] == '0' && std::strchr("fFdD", word[1]) != nullptr;
  return real ? std::stoull(word.substr(2), nullptr, 16) : std::stoull(word, nullptr, 0);
}

struct Variable {
  std::string name;
  std::size_t alignment;
  std::size_t bytes;
};

/// Takes ".SPACE [.align 8] .b32 [.ptr ...] NAME [COUNT]" from the front of `words`.
Variable take_variable(std::span<const std::string>& words) {
  const auto take = [&] { return std::exchange(words, words.subspan(1)).front(); };
  const auto at_number = [&] { return !words.empty() && std::isdigit(words[0][0]) != 0; };
  take();
  std::size_t alignment = 0;
  if (words[0] == ".align") alignment = parse_number((take(), take()));
  const std::size_t size = parse_number(take().substr(2)) / 8;
  while (words[0][0] == '.' || at_number()) take();
  const std::string name = take();
  return {name, std::max(alignment, size), size * (at_number() ? parse_number(take()) : 1)};
}

std::vector<Variable> parameters_in(const Words& header) {
  std::vector<Variable> parameters;
  for (std::span rest(header); !rest.empty();) {
    if (rest[0] == ".param") {
      parameters.push_back(take_variable(rest));
    } else {
      rest = rest.subspan(1);
    }
  }
  return parameters;
}

std::size_t aligned(std::size_t offset, const Variable& variable) {
  return (offset + variable.alignment - 1) / variable.alignment * variable.alignment;
}

/// Appends one function to a program. Each call of a function gets its own registers.
class Translator {
 public:
  Translator(const Module& module, Program& program) : module_(module), program_(program) {}

  void add_kernel(const Module::Function& kernel) {
    const Words header = split(kernel.header);
    std::size_t offset = 0;
    for (const Variable& parameter : parameters_in(header)) {
      offset = aligned(offset, parameter);
      names_[parameter.name] = {.value = offset};
      program_.parameters.push_back({offset, parameter.bytes});
      offset += parameter.bytes;
    }
    if (const auto bound = std::ranges::find(header, ".maxntid"); bound != header.end()) {
      program_.max_threads = static_cast<u32>(parse_number(bound[1]));
    }
    add_body(kernel.body);
    add_instruction({"exit"}, "exit");
  }

 private:
  void add_body(std::string_view body) {
    for (std::size_t first = 0, end = 0; end != body.npos; first = end + 1) {
      end = body.find_first_of(";:", first);
      const std::string_view text = body.substr(first, end - first);
      Words words = split(text);
      if (words.empty()) continue;
      try {
        if (body.at(end) == ':') {
          labels_[words[0]] = program_.instructions.size();
        } else if (words[0][0] == '.') {
          declare(words);
        } else {
          add_instruction(std::move(words), text.substr(text.find_first_not_of(" \t\n{}")));
        }
      } catch (const Fault& error) {
        fault(error.what(), ": ", text.substr(text.find_first_not_of(" \t\n")));
      }
    }
    labels_["ret"] = program_.instructions.size();
    for (const auto& [branch, label] : branches_) {
      program_.instructions[branch].operands = {{.value = labels_.at(label)}};
    }
  }

  Operand new_register(Kind kind) {
    u32& next = kind == Kind::predicate ? program_.predicates : program_.rows;
    return {kind, std::exchange(next, next + (kind == Kind::wide ? 2 : 1))};
  }

  void declare(const Words& words) {
    std::span rest(words);
    if (words[0] == ".reg") {
      const Kind kind = words[1] == ".pred"        ? Kind::predicate
                        : words[1].ends_with("64") ? Kind::wide
                                                   : Kind::word;
      for (const std::string& name : rest.subspan(2)) {
        // %r<9> declares %r0 to %r8. Few are used, so they get their rows when they are.
        if (name.ends_with('>')) {
          families_[name.substr(0, name.find('<'))] = kind;
        } else {
          names_[name] = new_register(kind);
        }
      }
    } else if (words[0] == ".param") {
      // An argument of a call. It is held in a register.
      const Variable argument = take_variable(rest);
      if (argument.bytes > 8) fault("a struct as an argument is not known");
      names_[argument.name] = new_register(Kind::wide);
    } else if (words[0] == ".local") {
      const Variable array = take_variable(rest);
      names_[array.name] = {.value = aligned(program_.private_bytes, array)};
      program_.private_bytes = names_[array.name].value + array.bytes;
    } else if (words[0] != ".pragma") {
      fault("unknown directive");
    }
  }

  Operand resolve(const std::string& word) {
    if (std::isdigit(word[0]) != 0 || word[0] == '-') return {.value = parse_number(word)};
    if (const std::size_t plus = word.find('+'); plus != std::string::npos) {
      Operand address = resolve(word.substr(0, plus));
      address.value += parse_number(word.substr(plus + 1));
      return address;
    }
    if (const auto found = names_.find(word); found != names_.end()) return found->second;
    const auto family = families_.find(word.substr(0, word.find_first_of("0123456789")));
    if (family != families_.end()) return names_[word] = new_register(family->second);
    if (word.find("local_memory") == std::string::npos) fault("unknown name ", word);
    return {};  // the work-group's, which has nothing before it
  }

  /// "call RESULT NAME ARGUMENT...", and the header has its parameters in that order too.
  void add_call(const Words& words) {
    const Module::Function& callee = module_.function(words[2]);
    Translator inner(module_, program_);
    std::size_t next = 1;
    for (const Variable& parameter : parameters_in(split(callee.header))) {
      inner.names_[parameter.name] = resolve(words.at(next));
      next += next == 1 ? 2 : 1;
    }
    inner.add_body(callee.body);
  }

  /// Gives the forms that only their operands tell apart an opcode of their own.
  void refine_opcode(std::string& opcode, const Words& words, std::string_view text) {
    if (opcode.starts_with("mov.") && words.size() == 4) {
      opcode += text.find('{') < text.find(',') ? ".unpack" : ".pack";
    } else if (words.size() == 3 && words[2] == "%clock64") {
      opcode = "clock64";
    } else if (opcode.starts_with("ld.param.") || opcode.starts_with("st.param.")) {
      const std::string& address = words[opcode[0] == 'l' ? words.size() - 1 : 1];
      if (address[0] == '%' || resolve(address).kind == Kind::constant) return;
      if (resolve(address).value != 0) fault("a part of an argument is not known");
      opcode = "mov" + opcode.substr(opcode.rfind('.'));
    }
  }

  void add_instruction(Words words, std::string_view text) {
    if (words[0].starts_with("call")) return add_call(words);
    Instruction instruction;
    instruction.text = text;
    if (erase_first(words[0], "@")) {
      instruction.guard_is_negated = erase_first(words[0], "!");
      instruction.guard = resolve(words[0]);
      words.erase(words.begin());
    }
    if (words[0] == "ret") words = {"bra", "ret"};
    std::string opcode = words[0];
    instruction.flushes = erase_first(opcode, ".ftz");
    if (opcode.find(".rn.") != std::string::npos) erase_first(opcode, ".rn");
    instruction.collective = opcode.find(".sync") != std::string::npos;
    refine_opcode(opcode, words, text);

    const auto found = instruction_set().find(opcode);
    if (found == instruction_set().end()) fault("unknown instruction");
    instruction.execute = found->second;
    if (opcode.starts_with("bra")) {
      branches_.emplace_back(program_.instructions.size(), words[1]);
    } else {
      for (const std::string& word : std::span(words).subspan(1)) {
        instruction.operands.push_back(resolve(word));
      }
    }
    program_.instructions.push_back(std::move(instruction));
  }

  const Module& module_;
  Program& program_;
  std::unordered_map<std::string, Operand> names_{{"%tid.x", {Kind::word, thread_x}},
                                                  {"%ntid.x", {Kind::word, threads_x}},
                                                  {"%ctaid.x", {Kind::word, group_x}},
                                                  {"%nctaid.x", {Kind::word, groups_x}},
                                                  {"%clock64", {}}};
  std::unordered_map<std::string, Kind> families_;
  std::unordered_map<std::string, u64> labels_;
  std::vector<std::pair<std::size_t, std::string>> branches_;
};

}  // namespace

Program Module::compile(const std::string& kernel) const {
  Program program;
  Translator(*this, program).add_kernel(function(kernel));
  return program;
}

}  // namespace emulator::nvidia
