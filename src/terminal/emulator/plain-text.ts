/** Puts rows together as plain text: wrapped lines are joined again, and blanks at the ends of lines go. */
export class PlainText {
  /** These are held back until something visible follows. Trimming the whole afterwards would copy all of it. */
  private breaks = 0;
  private blanks = '';
  private isFirst = true;

  /** What the next row adds to the text. */
  next(row: string, isWrapped: boolean): string {
    if (!isWrapped && !this.isFirst) {
      this.breaks++;
      this.blanks = '';
    }
    this.isFirst = false;
    const visible = row.trimEnd();
    if (!visible) {
      this.blanks += row;
      return '';
    }
    const added = '\n'.repeat(this.breaks) + this.blanks + visible;
    this.breaks = 0;
    this.blanks = row.slice(visible.length);
    return added;
  }
}
