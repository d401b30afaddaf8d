// What people say around a request.

const anyOf = (...patterns: string[]): string => `(?:${patterns.join('|')})`;

const GREETING = anyOf(
  'hi|hey|hello|yo|ok|okay|alright|so|now|next|first|then|also|and|just|quickly|kindly|maybe|please|pls|plz',
  'thank(?:s| you)(?: a lot| (?:so|very) much)?|sorry|great|perfect|actually|instead(?=,)|good morning|as an? [\\w ]{1,30}(?=, (?:i|we)\\b)',
  'ultrathink|(?:there|claude|codex|gemini)(?=[,:!]| can| could| please)',
  'hola|por favor|bonjour|salut|hallo|bitte|olá|ciao|per favore|привет|пожалуйста',
  "s'il (?:te|vous) pla[iî]t",
);
const REQUEST = anyOf(
  '(?:can|could|would|will) (?:you|u|we)(?: mind| be able to| possibly)?|do you think you (?:can|could)',
  "(?:i|we)(?:'d| would)? (?:like|love|want|need|have)(?: you)? to|(?:need|want) to|(?:you|we) (?:should|must|need to)",
  'i was wondering if you could|i think|is it possible to|(?:how|what) about|your (?:task|job|goal) is to',
  "it(?:'d| would) be (?:nice|great|good) (?:to|if (?:you|we) could)|let'?s|let us|go ahead and|try (?:to|and)|help me(?: to)?",
  "is there a way to|if (?:it's|it is) not too much trouble|if you can|if possible|(?:users|customers) (?:report|say) that",
  "(?:i|we) noticed(?: that)?|(?:today )?we(?:'re| are) going to|(?:create|open|make) a (?:pr|pull request) to",
  '(?:me )?(?:puedes|podrías)|(?:peux|pourrais)-tu|(?:pouvez|pourriez)-vous|(?:kannst|könntest) du',
  '(?:você )?(?:pode|poderia)|puoi|potresti|можешь',
);
export const LEAD_IN = new RegExp(
  `^(?:[¿¡]|${anyOf(GREETING, REQUEST)}(?:[:!.]*[ ,—–]+(?:- )?|[!.]*$)|(?:你好|请你?|請|麻烦你?|能不能|帮我|幫我)[，,]?)+`,
  'iu',
);
const SIGN_OFF = new RegExp(
  `[ ,]+${anyOf(
    'please|pls|plz|thanks|thank you|thx|lol|[:;]-?[()D]|for me|asap|if (?:you can|possible)|when you (?:can|get a chance|have time)',
    "(?:can|could|will|would) you|por favor|gracias|merci|bitte|danke|пожалуйста|s'il (?:te|vous) pla[iî]t",
  )}$|(?:して)?(?:ください|下さい|くれますか|もらえますか)$|[，,]?(?:谢谢|好吗|吗)$|\\s?해\\s?(?:주세요|줘)$`,
  'iu',
);
export const END_MARKS = /[ .!?:;,…。！？；：，]+$/;
const SWEARING = / (?:(?:god)?damn(?:ed)?|bloody|stupid|dumb|crappy|shitty|f[u*]+c?king|freaking)(?= )/gi;
/** From here on, a sentence gives reasons, or tells the agent how to work. */
const ASIDE = new RegExp(
  anyOf(
    " (?:because|since|so that|so (?:i|we)|but (?:do not|don't|please|keep)) | [-—–] |—",
    ",? (?:and then|and|then) (?:please |also )?(?:make sure|run|commit|push|start over|tell me|let me|report|don't|do not|open a pr|fix it)\\b",
    "(?:, | \\()(?:i|we|it|it's|its|they|you|please|thanks|can you|could you|make sure|don't|do not)\\b",
  ),
  'i',
);

/** Without greetings, requests, thanks and final marks. */
export function bare(sentence: string): string {
  const shorter = sentence.replace(LEAD_IN, '').replace(END_MARKS, '').replace(SIGN_OFF, '');
  return shorter === sentence
    ? sentence.replace(/ (please|bitte|por favor)(?= )/g, '').replace(SWEARING, '')
    : bare(shorter);
}

export function withoutAside(clause: string): string {
  return bare(clause.slice(0, ASIDE.exec(clause)?.index).replace(/ \([^)]*$/, ''));
}
