/** Row by row, what the keys of a US keyboard type. */
const US = "`qwertyuiop[]asdfghjkl;'zxcvbnm,./";
const US_SHIFTED = '~QWERTYUIOP{}ASDFGHJKL:"ZXCVBNM<>?';

/** The same keys in the usual layout of other scripts. A space is for a key that types no letter of its own. */
const LAYOUTS = {
  russian: 'ёйцукенгшщзхъфывапролджэячсмитьбю',
  ukrainian: 'ґ           ї і        є',
  belarusian: '         ў',
  greek: '  ςερτυθιοπ  ασδφγηξκλ  ζχψωβνμ',
  hebrew: '   קראטוןםפ  שדגכעיחלךף זסבהנמצתץ',
  arabic: 'ذضصثقفغعهخحجدشسيبلاتنمكطئءؤر ىةوزظ',
  korean: ' ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔ  ㅁㄴㅇㄹㅎㅗㅓㅏㅣ  ㅋㅌㅊㅍㅠㅜㅡ',
};

/** A letter, but of no Latin alphabet. */
export function isOtherScript(character: string): boolean {
  return /^(?!\p{Script=Latin})[\p{L}\p{M}]$/u.test(character);
}

/**
 * For a letter of another script, what its key types on a US keyboard. Most terminals do not say which key that was,
 * and then it is looked up. Any other character stays as it is.
 */
export function asLatin(character: string, unshifted?: string): string {
  if (character <= '~' || !isOtherScript(character)) return character;
  const lower = character.toLowerCase();
  const places = unshifted ? [US.indexOf(unshifted)] : Object.values(LAYOUTS).map((keys) => keys.indexOf(lower));
  const place = places.find((at) => at >= 0) ?? -1;
  return (lower === character ? US : US_SHIFTED)[place] ?? unshifted ?? character;
}
