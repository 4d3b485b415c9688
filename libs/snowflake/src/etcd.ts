export { etcdStore } from './stores/etcd/store.js';
