// What kind of thing a clause of a prompt is.

const startingWith = (...patterns: string[]): RegExp => new RegExp(`^(${patterns.join('|')})\\b`, 'i');

/** These ask for something other than a change. */
export const ERRAND = startingWith(
  'look|take|have|read|check|see|find|figure|work|investigate|debug|review|explain|describe|tell|run|go|start|continue',
  'carry|keep|think|analy[sz]e|explore|search|list|summari[sz]e|commit|push|make sure|follow|help|do|try|plan|finish',
  'wait|proceed|say|reply|answer|(show|give|let) me|give it a|show (how|why)|make a plan|write (the )?tests first',
  'use .{0,40}\\b(skill|subagents?|mcp)|use \\S+(, not \\S+)?$|use tdd',
  '(create|make|switch to|use) a (new |separate )?(branch|worktree|pr|pull request)( (called|named|that|for|and|first)|$)',
  'install (the )?dep(endencie)?s|set up the (project|repo|environment)',
);
/** What is asked for is a reply, and no file. */
export const REPLY =
  /^an? (\w+ )?(summary|explanation|overview|list|plan|review|answer|opinion) (of|on|for|to|about)\b/i;
export const INQUIRY =
  /^(?:(?:take|have) a look (?:at|into)|look (?:into|at)|investigate|debug|diagnose|(?:figure|find|work) out|check(?: out)?|see|fix) /i;
export const TROUBLE =
  /\b(bugs?|crash(es)?|errors?(?! (handl|messag|page|cod|log))|fail(ures?|ing)|flaky|broken|leaks?|regression|issue|problem|race|typos?)\b/i;
export const NOT_AN_ORDER = /^(\w+: )?(don't|do not|never|you are|you're|if|unless)\b/i;
/** A question about these is after a reason, and no bug. */
export const CHOICE = /\b(cho(se|sen)|pick(ed|s)|decided?|use[sd]?|exists?|needs?|needed|added|removed)\b/i;
const FINITE =
  "is|are|was|were|has|does|doesn't|don't|isn't|aren't|won't|can't|cannot|should|shouldn't|fails|crashes|hangs|breaks|shows|resets|overlaps|returns|throws|looks|seems|keeps|takes";
/** The first word is a noun in "Export fails on Safari" and in "Delete button does nothing". */
export const STATEMENT = new RegExp(
  `^(?!(?:add|remove|create|implement|ensure|make|let|validate|warn|fix) )\\S+(?: (?!(?:an?|the|all|that|which|what|who|when|where|if|whether|to|for|of|so|and) )\\S+){0,2} (?:${FINITE})\\b`,
  'i',
);
/** Not "cannot" or "never": "Tokens cannot be reused" may as well be what is wanted. */
export const COMPLAINT = /\b(does nothing|wrong|overlaps|ignored|missing)\b/i;
/** These begin a remark, or a part of a sentence. */
export const NOT_A_TITLE =
  /^(as|the|(get|have) an?|nothing|everything|something|important|notes?|(a )?(quick )?question)\b/i;
export const QUESTION = /^(why|what|how|where|when|which|who|is|are|does|did|should|any)\b/i;
export const CHATTER =
  /\b(i|me|my|we|you|your|it|this|that|these|here|there|yes|no|is|are|was|were|good|great|nice|still|again|ugh|wtf|lol)\b(?![-./])/i;
/** Such words point at something outside the sentence. */
export const VAGUE =
  /^( (it|this|that|these|those|them|the|a|an|all|some|any|my|up|out|of|in|at|following|below|above|same|things?|stuff|everything|something|nothing|bugs?|errors?|issues?|problems?|changes?|plan|task|feature|support|code|work|again|too|now|here|for|properly|better|faster|nicer|what|please))*$/i;
