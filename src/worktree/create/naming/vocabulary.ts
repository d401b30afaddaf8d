function setOf(words: string): Set<string> {
  return new Set(words.trim().split(/\s+/));
}

/** These say nothing of a subject, and do not end a phrase. */
export const FILLER = setOf(`
  a an the this that these those it its my our your their his her some any all every each both other another such own
  i we me us you they them he she there here s t m d ll re ve am is are was were be been being do does did has have had
  can cannot could would should will shall must may might don doesn didn isn aren won wasn not no very really just also too
  please pls kindly thanks thank hi hey hello ok okay yes now currently still always sometimes again only actually
  want wants need needs like let lets try trying ahead help sure seems think know see look take get gets getting got
  keep keeps what why how which who where whether something anything everything thing things following below above
  task job goal quick quickly properly correctly up out down off more less bit little going happening figure able
  el la los las un una unos del favor puedes quiero necesito es está este esta lo se mi
  le les une des du l c j qu il est ce cette peux peut pouvez tu vous je merci plaît plait te ne pas
  der die das den dem ein eine einen einem einer bitte kannst ich wir ist sind nicht mal
  o os as um uma da dos você pode não
  пожалуйста нужно надо это я мы ты не
  请 帮 帮我 我 你 把 将 的 了 一下 一个 这个 请把 请将
`);

/** These end a phrase. */
export const LINKS = setOf(`
  to of in on at by for and or but with without from into onto as so if when whenever while after before because then
  than about over under through via using between instead since until per
  de en con para por y que cuando al dans sur pour avec et au aux quand à im mit für von und zu zum zur auf bei beim wenn
  em na com e quando в на с для и по при что 在 和 到 为 时
`);

/** These are common to many tasks, so they go into a name only where there is room. */
export const COMMON_NOUNS = setOf(`
  bug bugs issue issues problem error errors code file files function method class module feature project repo repository
  app codebase test tests new old default current existing simple small basic wrong broken failing fails working line
  support erreur erro fehler ошибку
`);

export const COMMON_VERBS = setOf(`
  add fix change update make create write implement build set use run check improve investigate find read review explain
  refactor clean move put give show work handle ensure debug resolve address modify edit adjust start finish go
  corrige corriger arregla añade agrega ajoute ajouter cambia behebe füge hinzu ändere corrija adicione исправь добавь
`);
