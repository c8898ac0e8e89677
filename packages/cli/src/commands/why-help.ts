export const HELP = `
What failed the run comes first, then what degraded it, and healed errors last.
Work that was sent back and then passed is healthy. Ten suspects are printed,
and --json has all.

Kinds of suspect, and who is named:
  error             where it began, or who handed on an empty result
  budget            who used the most of a budget that ran out
  timeout           who used the most of the time
  truncation        who asked for a reply that was cut off
  drift             who first lost the goal's terms or numbers for good
  repeat            who got the same answer to the same input three times, or
                    twice for a task or a tool that is not readOnly
  ping_pong         two agents that passed a task back and forth unchanged
  ignored_feedback  a worker whose rework was unchanged, or drew the same
                    comment
  unreviewed        a worker whose work was used against its last review
  degraded          where the cause of a fallback or a missing part began
  conflict          a debate whose arbiter could not choose
  unfinished        who was last at work in a run with no end
  healed            where an error happened that a retry or a fallback made up
                    for
  judged            the step in which --judge found a fault of meaning

Only with --wrong, or a score under 0.5:
  unsupported       who first wrote a value of the answer that no input, tool or
                    earlier step has
  source            the tool, prompt, code or sum that a value came from
  empty_result      who went on after a tool had found nothing
  dropped           who left out a condition of the request, or a value that you
                    miss, for good
  unbacked_claim    who says that it did or checked something, with no tool call
  asked_again       a worker whose result did not serve, so that it was given
                    much the same task again
These are signs and no proof. They add up, and one about a value that you name
comes first. The first 200 values of the answer are followed.

Drift compares words and numbers, in the first 50,000 characters of a text. A
step is held only to the part of the goal that it was given. It is suspected
when it changes a number, drops one while passing the rest on, or leaves the
subject. A conversion, a summary, a translation, a question back and a turn of a
dialogue are not. Nor is polling, or a tool's refusal that was put right or told.

What these rules cannot see:
  meaning    A wrong inference, a swapped "not", or the wrong one of two values
             that a tool gave leaves no sign. The same digits anywhere earlier
             count as support.
  the world  A tool's wrong data shows only as the source of a value. A fact
             that a model knew, or read in an image, looks unsupported.
  intent     A time that is moved to another zone looks changed, unless the
             request or the instructions say "time zone".
  languages  They know the words of claims and conditions in English, and a few
             in Chinese and Japanese.
In a trace without content they see only errors and limits. Traces of
OpenInference and the AI SDK are read too.

--judge has a model read the run, with its tools' arguments, results and errors.
The top three suspects get the room first. Give it a capable model.

--confirm forks the run at its first 5 suspected steps, with today's code from
--app, under one --budget (default: 50k tokens). No Spancast tool has its
effect, and a tool of the app's own loop runs only if --live names it. A step
is asked again, and then again with the evidence; a readOnly tool is run again.
The app's scorers judge the result, or else a model does, by --expect or by what
you said is wrong. A failed run is mended once it ends well.
  confirmed  its fork mended the result
  cleared    its sign went and the result stayed wrong, or another's fork
             mended the result without it
  untested   its sign stayed, it is plain code, the budget ran out, or today's
             code no longer gives that result
Each change is tried once. "spancast fork --times" shows how often it helps.

--all holds the bad runs against the good, for a version, a model, a tool's
error or a route that they share and the good ones lack. A run is bad if it
failed, is degraded or has a score under 0.5, unless --outcome or --score says
which are. The other filters narrow both sides. It gives up to 5 patterns, each
by Fisher's test among the runs that those before it leave unexplained. Its
--json is { bad, good, patterns: [{ kind, text, bad, good, isSure, alike,
traceId }] }.

Kinds of advice, which a healthy run may get too:
  stringified        [object Promise] or [object Object] in a prompt
  many_tools         a role with more than 8 tools
  long_instructions  instructions past 3,000 tokens, at 4 bytes a token
  same_reviewer      a reviewer with its worker's model and temperature
  coordination       over 40% of the tokens spent on supervising and reviewing,
                     except for one review in a run of under 10,000 tokens
  similar_roles      two of the first 200 roles have nearly the same
                     instructions, in their first 10,000 characters
  one_worker         a team that gave all its work to one worker

--json gives { traceId, outcome, wrong, suspects, advice, retention,
hasContent }:
  suspects   { agent, role, label, spanId, kind, evidence, fix }, and with
             --confirm, trial: { verdict, reason, traceId }
  advice     { kind, agent, spanId, message }
  retention  { agent, label, spanId, score, lostTerms, lostNumbers }`;
