export { etcdStore } from './stores/etcd.js';
