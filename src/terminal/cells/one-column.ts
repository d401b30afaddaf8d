/** ASCII and the marks that we draw with. Nearly all of our text is only these, and measuring the rest is slow. */
const ONE_COLUMN_EACH = /^[ -~±·×Σ‖‘’“”•…‹›←↑→↓↪⇥−≡⊘⊠⋮⋯⌂⌥\u2500-\u25a0▲▼◆○◌●◷✓✗]*$/;

export function isOneColumnEach(text: string): boolean {
  return ONE_COLUMN_EACH.test(text);
}
