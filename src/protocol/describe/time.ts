/** As in "14:05", with the date unless that is today's. */
export function describeTime(time: string | number): string {
  const date = new Date(time);
  const clock = date.toTimeString().slice(0, 5);
  return date.toDateString() === new Date().toDateString() ? clock : `${date.toDateString().slice(4, 10)} ${clock}`;
}
