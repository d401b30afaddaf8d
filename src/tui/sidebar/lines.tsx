export { SidebarLine } from './draw.tsx';
