# packaging/build fills in the version and the changelog.
#
# The code is private to the command, outside site-packages, so one rpm serves every Python from 3.11 on, and it can
# be built where Fedora's macros are missing. Its bytecode is therefore made for the Python that it meets.
%global code %{_datadir}/%{name}/python
%global pages %{_datadir}/doc/%{name}
%global libraries %{shrink:
    python3-apprise >= 1.2
    python3-libtmux >= 0.21
    python3-prometheus_client >= 0.16
    python3-prompt-toolkit >= 3.0.36
    python3-psutil >= 5.9
    python3-pystemd >= 0.11
    python3-pyyaml >= 6
    python3-sdnotify >= 0.3.1
    python3-websocket-client >= 1.2
    python3-zstandard >= 0.20}

Name:           hostagent
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Keep coding agents, shells and commands running and working
License:        MIT
Group:          System/Management
Source0:        %{name}-%{version}.tar.gz
BuildArch:      noarch

BuildRequires:  python3 >= 3.11
BuildRequires:  %{libraries}
BuildRequires:  python3-argparse-manpage
BuildRequires:  python3-setuptools
BuildRequires:  python3-shtab
Requires:       python3 >= 3.11
Requires:       %{libraries}
Requires:       dbus
Requires:       systemd >= 252
Requires:       systemd-pam
Requires:       tmux >= 3.3
Requires:       util-linux
Requires(preun): coreutils, findutils, systemd, util-linux
Recommends:     git-core
Suggests:       gh
Suggests:       openssh-clients

%description
hostagent runs each session in its own tmux server, in its own systemd user
unit. After a crash or a reboot, its watchdog brings a coding agent back in
the same conversation, nudges it if it owes work, and exports a Prometheus
metric if it stays idle.

Nothing runs for a user until "hostagent setup" has been run for them.

%prep
%autosetup

%build

%install
install -d %{buildroot}%{code} %{buildroot}%{_bindir} %{buildroot}%{_libexecdir}
cp -RL hostagent %{buildroot}%{code}
chmod +x %{buildroot}%{code}/hostagent/unit/session.sh
install -m755 packaging/cli %{buildroot}%{code}
ln -sr %{buildroot}%{code}/cli %{buildroot}%{_bindir}/%{name}
ln -sr %{buildroot}%{code}/hostagent %{buildroot}%{_libexecdir}/%{name}
install -Dm644 -t %{buildroot}%{_datadir}/licenses/%{name} LICENSE
packaging/install-data %{buildroot} site-functions
gzip -9n %{buildroot}%{_mandir}/man1/%{name}.1

%check
%{buildroot}%{_bindir}/%{name} --version
find %{buildroot} -name __pycache__ -prune -exec rm -r {} +

# This runs when either package is installed or upgraded.
%triggerin -- python3
/usr/bin/python3 -I -m compileall -f -q %{code} || :

# systemd's own macros would apply presets, which can enable the watchdog for every user.
%posttrans
%{_datadir}/%{name}/watchdogs restart || :

%preun
if [ "$1" -eq 0 ]; then
    %{_datadir}/%{name}/watchdogs stop || :
    rm -rf /var/lib/%{name} || :
    find %{code} -type f -name '*.pyc' -delete || :
    find %{code} -type d -name __pycache__ -delete || :
fi

%files
%dir %{_datadir}/licenses/%{name}
%license %{_datadir}/licenses/%{name}/LICENSE
%doc %{pages}
%dir %{_sysconfdir}/%{name}
%config(noreplace) %{_sysconfdir}/%{name}/config.yaml
%{_bindir}/%{name}
%{_libexecdir}/%{name}
%{_prefix}/lib/systemd/user/%{name}*
%{_datadir}/%{name}
%{_datadir}/bash-completion
%{_datadir}/fish
%{_datadir}/zsh
%{_mandir}/man1/%{name}.1*

%changelog
